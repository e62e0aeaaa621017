package view

import (
	"cmp"
	"maps"
	"slices"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/overview"
)

// A switch that fails gives hundreds of hosts something to say, which nobody reads.
const (
	maxWaits = 50
	maxNames = 4
)

// Kind is what waits.
type Kind string

// The kinds.
const (
	KindCluster Kind = "cluster"
	KindPool    Kind = "pool"
	KindMachine Kind = "machine"
	KindHost    Kind = "host"
)

// Waits are the gravest of some.
type Waits struct {
	Shown []Wait `json:"shown"`
	Total int    `json:"total"`
}

// Wait is one reason, and all of a kind that wait for it.
type Wait struct {
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace"`
	// Cluster is empty for a host.
	Cluster string `json:"cluster,omitempty"`
	// Names are the first few, and Others counts the rest.
	Names  []string `json:"names"`
	Others int      `json:"others,omitempty"`
	State  string   `json:"state,omitempty"`
	Tone   Tone     `json:"tone"`
	Reason string   `json:"reason"`
}

func (s summary) waits() (waits []Wait) {
	add := func(kind Kind, name, state string, tone Tone, reason string) {
		if reason != "" {
			waits = append(waits, Wait{
				Kind: kind, Namespace: s.objects.Cluster.Namespace, Cluster: s.Name, Names: []string{name}, State: state, Tone: tone, Reason: reason,
			})
		}
	}

	tone := clusterTone(s.Cluster)
	if upgrade := s.upgrade(); upgrade != nil && tone != Bad {
		tone = upgrade.Tone
	} else if tone != Bad && s.State != overview.Deleting {
		tone = Held
	}

	for _, remark := range s.Remarks() {
		add(KindCluster, s.Name, s.State, tone, remark)
	}

	for _, pool := range s.Pools {
		add(KindPool, pool.Name, "", Held, pool.Wait)

		if pool.Autoscaling != nil {
			add(KindPool, pool.Name, pool.Autoscaling.Reason, Held, pool.Autoscaling.Message)
		}

		if rollout := s.rollout(pool); rollout != nil {
			add(KindPool, pool.Name, rollout.State, rollout.Tone, rollout.wait)
		}
	}

	for _, machine := range s.Machines {
		if tone := machineTone(machine); tone != Good {
			add(KindMachine, machine.Name, machine.State, tone, machine.Detail)
		}
	}

	return append(waits, hostWaits(s.hosts)...)
}

func hostWaits(hosts map[string]*v1alpha1.Host) (waits []Wait) {
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		host := hosts[name]
		state, notes, tone := overview.HostState(host), overview.HostNotes(host), Held

		switch state {
		case v1alpha1.HostLost:
			tone = Bad
		case v1alpha1.HostReleasing:
			tone = Busy
		case v1alpha1.HostUnfit:
			for _, problem := range host.Status.Problems {
				notes = append(notes, problem.Message)
			}
		}

		if state == v1alpha1.HostLost && len(notes) == 0 {
			notes = []string{"The agent has yet to connect."}
		}

		for _, note := range notes {
			waits = append(waits, Wait{Kind: KindHost, Namespace: host.Namespace, Names: []string{name}, State: string(state), Tone: tone, Reason: note})
		}
	}

	return waits
}

// gravest joins the waits that differ only in name, and puts first those that need a person.
func gravest(waits []Wait) Waits {
	type likeness struct {
		kind                              Kind
		namespace, cluster, state, reason string
	}

	joined, places := []Wait{}, map[likeness]int{}

	for _, wait := range waits {
		like := likeness{wait.Kind, wait.Namespace, wait.Cluster, wait.State, wait.Reason}

		switch place, known := places[like]; {
		case !known:
			places[like], joined = len(joined), append(joined, wait)
		case len(joined[place].Names) < maxNames:
			joined[place].Names = append(joined[place].Names, wait.Names...)
		default:
			joined[place].Others++
		}
	}

	tones, kinds := []Tone{Bad, Held, Busy}, []Kind{KindCluster, KindPool, KindMachine, KindHost}

	slices.SortStableFunc(joined, func(a, b Wait) int {
		return cmp.Or(slices.Index(tones, a.Tone)-slices.Index(tones, b.Tone), slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind))
	})

	return Waits{Shown: joined[:min(len(joined), maxWaits)], Total: len(joined)}
}
