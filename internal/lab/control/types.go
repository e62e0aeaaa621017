// Package control is how commands talk to the lab's supervisor: JSON over HTTP, on a socket in the lab's folder.
package control

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation"

	"hostler.dev/hostler/internal/lab/cloud"
)

// ServerName stands for the lab's server wherever a host's name is expected.
const ServerName = "server"

// The supervisor's operations. Each takes a POST.
const (
	PathList     = "/list"
	PathGet      = "/get"
	PathAdd      = "/add"
	PathStart    = "/start"
	PathKill     = "/kill"
	PathEnrolled = "/enrolled"
	PathForward  = "/forward"
	PathAWS      = "/aws"
	PathAddAWS   = "/aws/add"
)

// State says whether a member is running.
type State string

// The states of a member.
const (
	Off      State = "Off"
	Starting State = "Starting"
	Running  State = "Running"
)

// Member is a host, or the server.
type Member struct {
	Name     string     `json:"name"`
	Hostname string     `json:"hostname,omitempty"`
	Address  netip.Addr `json:"address"`
	State    State      `json:"state"`
	// PID is the machine's number for a host's systemd, or for the server.
	PID int `json:"pid,omitempty"`
	// Enrolled records that the lab has enrolled this host.
	Enrolled bool `json:"enrolled,omitempty"`
}

// Status is the whole lab.
type Status struct {
	// SupervisorPID is the process that holds the lab's network namespace.
	SupervisorPID int
	// Members has the server first, if there is one, and then the hosts in order of address.
	Members []Member
	// AWS says whether the lab emulates AWS.
	AWS bool
}

// AWS is the emulated AWS.
type AWS struct {
	// Endpoint is its URL inside the lab.
	Endpoint string `json:"endpoint"`
	Region   string `json:"region"`
	// Subnet is in the default VPC of Region.
	Subnet string `json:"subnet"`

	cloud.Inventory
}

// HostSpec describes a host to be made.
type HostSpec struct {
	Name      string
	Hostname  string
	SecondNIC bool
}

// Nothing is the request or reply of an operation that has none.
type Nothing struct{}

var hostnamePattern = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9.-]{0,62}[A-Za-z0-9])?$`)

// Validate refuses names that could not serve as a folder, a DNS name and a hostname.
func (s HostSpec) Validate() error {
	if s.Name == ServerName {
		return errors.New(`"server" stands for the lab's server; choose another name for the host`)
	}

	if len(validation.IsDNS1123Label(s.Name)) > 0 {
		return fmt.Errorf("%q cannot name a host: use up to 63 lower-case letters, digits and inner hyphens", s.Name)
	}

	if !hostnamePattern.MatchString(s.Hostname) {
		return fmt.Errorf("%q cannot be a hostname: use up to 64 letters, digits, and inner hyphens and dots", s.Hostname)
	}

	return nil
}
