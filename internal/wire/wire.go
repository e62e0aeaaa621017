// Package wire is the protocol between agents and the gateway: its messages, routes and limits.
package wire

import "time"

// Protocol is the version that this build speaks. A gateway refuses an agent that speaks a later one.
const Protocol = 1

// BlobPath is the route below which an enrolled host fetches artifacts by digest.
const BlobPath = "/blobs/"

// SuccessorHeader is on the refusal of a host that the server does not have. It has the URL of the gateway to which hosts are moved.
const SuccessorHeader = "Hostler-Successor"

// The gateway refuses what is past these limits, so the agent trims to them.
const (
	// MaxReportBytes bounds every message from an agent.
	MaxReportBytes = 256 << 10
	// MaxLogBytes bounds Report.Log.
	MaxLogBytes = 64 << 10
	// MaxFailureBytes bounds Work.Failure and ConfigReport.Failure.
	MaxFailureBytes = 4 << 10
	// MaxTextBytes bounds every other string in a report.
	MaxTextBytes = 512
	// MaxListLength bounds each list in a report.
	MaxListLength = 32
)

// MaxAssignmentBytes bounds an assignment, which has to fit in a Secret.
const MaxAssignmentBytes = 1 << 20

// MaxRevisionBytes bounds a revision, which the gateway adds to an assignment.
const MaxRevisionBytes = 512 << 10

// Each side pings a quiet connection after PingInterval and gives it up PingTimeout later.
const (
	PingInterval = 10 * time.Second
	PingTimeout  = 10 * time.Second
)

// RestorePath and the ID of a Rebuild serve the data for etcd to the host that is to start with it: a tar archive, compressed with gzip.
const RestorePath = "/restore/"

// These name the ConfigMap, in a rebuilt cluster's kube-system, that has the provider IDs of the members from before, one on each line.
const (
	SupersededName = "hostler-superseded"
	SupersededKey  = "providerIDs"
)
