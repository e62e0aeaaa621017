// Package upgrade takes a cluster's nodes to the versions that its ControlPlane and its pools ask for.
//
// The ControlPlane's record says how far the control plane has come: every host fetches what it needs, a snapshot is
// taken, the members change one at a time, and last the add-ons. A worker changes once Cluster API has given its
// Machine the version, and the control plane has no record left.
//
// A node's order is on its Host's claim, and its turn is the record that it may be cordoned. An order's ID follows from
// the version and the Cluster's retry annotation, so a repeat is the same order, and a failed one stays failed, even
// once its Machine is gone.
package upgrade
