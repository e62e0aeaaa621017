package cloud

import (
	"net/netip"
	"strings"
)

// Site is where instances and balancers really run. The front calls it while it holds its lock.
type Site interface {
	// Launch makes and powers on the host of an instance.
	Launch(id string, userData []byte) (netip.Addr, error)
	// Power turns a host on or off.
	Power(id string, on bool) error
	// IsOn reports whether a host is on. That may change without a call to Power.
	IsOn(id string) bool
	// Remove disposes of a host, whether it is on or off.
	Remove(id string) error

	// HasRoomForBalancer reports whether there can be one more.
	HasRoomForBalancer() bool
	// Balance makes these the network load balancers.
	Balance(balancers []Balancer)
	// Health is what the health checks of a target group have found.
	Health(group string, target netip.AddrPort) Health
}

// Health is the state of a target, by AWS's name for it.
type Health string

// The states of a target.
const (
	Initial   Health = "initial"
	Healthy   Health = "healthy"
	Unhealthy Health = "unhealthy"
	Draining  Health = "draining"
	Unused    Health = "unused"
)

// Balancer is a network load balancer.
type Balancer struct {
	DNSName string
	// Listeners holds the target group of each port.
	Listeners map[uint16]TargetGroup
}

// TargetGroup is where a listener leads.
type TargetGroup struct {
	ARN   string
	Check HealthCheck
	// PreserveClientIP keeps a target from reaching itself.
	PreserveClientIP bool
	// TerminateConnections ends a target's connections when it has drained.
	TerminateConnections bool
	Targets, Draining    []netip.AddrPort
}

// HealthCheck is how a target group probes its targets.
type HealthCheck struct {
	// Protocol is TCP, HTTP or HTTPS.
	Protocol string
	// Port is zero for the target's own.
	Port uint16
	Path string
	// Codes lists the HTTP codes that pass, such as "200,300-399".
	Codes string
}

func (f *Front) publishBalancers() {
	if f.options.Site == nil {
		return
	}

	var published []Balancer

	for _, region := range f.regions {
		for _, balancer := range region.balancers {
			if balancer.network {
				published = append(published, balancer.publish())
			}
		}
	}

	f.options.Site.Balance(published)
}

func (b *balancer) publish() Balancer {
	published := Balancer{DNSName: strings.ToLower(b.dnsName), Listeners: map[uint16]TargetGroup{}}

	for _, listener := range b.listeners {
		if listener.group != nil {
			published.Listeners[listener.port] = listener.group.publish(b)
		}
	}

	return published
}

func (g *targetGroup) publish(via *balancer) TargetGroup {
	published := TargetGroup{
		ARN:                  g.id,
		Check:                g.check,
		PreserveClientIP:     g.attributes[preserveClientIP] == "true",
		TerminateConnections: g.attributes[terminateConnections] == "true",
	}

	for _, target := range g.targets {
		switch {
		case !target.instance.hosted():
		case target.draining:
			published.Draining = append(published.Draining, target.address())
		case target.instance.state == running && via.reaches(target):
			published.Targets = append(published.Targets, target.address())
		}
	}

	return published
}
