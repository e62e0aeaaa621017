// Package autoscale grows pools for pods that wait, and shrinks them when nodes are idle. One controller serves every cluster.
//
// Package survey watches the clusters, plan decides, and packing runs the scheduler's plugins for it. This one carries the decisions out.
//
// A pool's count changes only together with its record, by compare-and-swap on the MachineDeployment. So a machine
// is taken off the count once, the minimum holds, and the hosts that a pool has grown for are known to whoever claims.
// A machine is removed by name: it is held by a hook and deleted, the count is lowered once Cluster API has seen
// that, and only then is it let go. The count never falls below the machines that stay, so no other can go in its place.
package autoscale
