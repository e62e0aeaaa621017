// Package rollout takes each pool's nodes to its target: a revision, and perhaps a reboot.
//
// The record in the NodeConfigPool's spec comes before everything else. A node is entered there, by
// compare-and-swap, before it gets its order, and each stage is stored before its turn is taken or its Node cordoned.
// So a node counts against maxUnavailable from the moment it is chosen, whatever the cache shows and whenever the server dies.
//
// The agent works out what a change needs, and asks for a permit if that would disturb the node. It rolls back by
// itself. All that the server does about a failure is to choose no more nodes.
package rollout
