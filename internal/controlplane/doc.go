// Package controlplane is the control plane provider.
//
// All that cannot be undone is first stored in the ControlPlane's spec, by compare-and-swap, and every
// action is decided twice: from the cache, and then from the API server.
//
// Init happens once. The init record names the one machine that may run it, and is committed when
// that machine's host reports success. Until then another can take its place, and one that the record
// no longer names never counts. After that the record is fixed, and every other machine joins.
//
// The membership record gives each machine a stage. A name is stored before its Machine is made. One
// machine at a time is let join. Whatever dooms a member, its Machine is deleted, and it leaves by
// the same steps: the endpoint, the drain, etcd, and last the hook that keeps its host's data.
//
// What etcd is like comes from the members' agents, which also make the removals. Their reports may be
// old, so they check the quorum again before they act. With no report of a quorum, nothing is removed.
//
// A recovery is asked for by number, and answered once. One write gives up all members but the seed, which then starts etcd alone.
package controlplane
