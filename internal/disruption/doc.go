// Package disruption keeps each cluster's one disruption budget.
//
// Planned work takes a turn before it takes a machine down. Turns are stored in one object by
// compare-and-swap, so two pieces of work can never both take the last. A machine that is already
// down counts against the budget, and needs no turn.
//
// The controller gives turns to Cluster API's own deletions, which a pre-drain hook on every
// Machine holds until then. It also suspends repair during a turn, and bounds the drain of a dead node.
package disruption
