// Package claim ties each HostMachine to one Host, and each Host to one HostMachine, at any cache lag.
//
// A machine first stores an intent: a host, that host's resourceVersion and a new claim ID. It then
// writes the claim on exactly that version. Both writes are compare-and-swaps, so a repeat can only
// make the same claim. An intent is given up only once the host's version has moved, after which no
// late write of it can land.
//
// A claim ends by a release, which is ordered when Cluster API has finished with the Machine and
// which holds the HostMachine until the agent confirms it.
package claim
