package machine

import (
	"cmp"
	"slices"
	"strings"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/placement"
	"hostler.dev/hostler/internal/scaling"
)

// Market is what a machine chooses from.
type Market struct {
	*placement.Placement

	Kind v1alpha1.Market
	// Zone, if set, is the only one that will do.
	Zone string
	// Wish is what the autoscaler has grown the pool for, if anything.
	Wish scaling.Wish
	// Zones are those of the pool's other machines, from the oldest to the newest.
	Zones []string
	// Spread puts an even spread before the price.
	Spread bool
}

// Offers returns the ways to launch, the best first.
func (m Market) Offers() (offers []*v1alpha1.Launch) {
	markets := map[v1alpha1.Market][]bool{v1alpha1.SpotFirst: {true, false}, v1alpha1.SpotOnly: {true}}[m.Kind]
	if markets == nil {
		markets = []bool{false}
	}

	subnets := slices.DeleteFunc(slices.Clone(m.Subnets), func(subnet placement.Subnet) bool { return m.Zone != "" && subnet.Zone != m.Zone })
	slices.SortStableFunc(subnets, func(a, b placement.Subnet) int { return m.compareZones(a.Zone, b.Zone) })

	shapes := slices.Clone(m.Types)
	slices.SortStableFunc(shapes, func(a, b v1alpha1.InstanceType) int { return cmp.Compare(m.distance(a), m.distance(b)) })

	for _, spot := range markets {
		for _, subnet := range subnets {
			for _, shape := range shapes {
				offers = append(offers, &v1alpha1.Launch{InstanceType: shape, Zone: subnet.Zone, SubnetID: subnet.ID, Spot: spot})
			}
		}
	}

	// Pods may be waiting for that very zone.
	if m.Spread || m.Wish.Zone != "" {
		slices.SortStableFunc(offers, func(a, b *v1alpha1.Launch) int { return m.compareZones(a.Zone, b.Zone) })
	}

	return offers
}

// compareZones goes by the fewest machines. Among equals it takes that of the oldest, which a rollout replaces next.
func (m Market) compareZones(a, b string) int {
	rank := func(zone string) (int, int, int) {
		others := len(slices.DeleteFunc(slices.Clone(m.Zones), func(other string) bool { return other != zone }))

		return map[bool]int{true: 0, false: 1}[zone == m.Wish.Zone], others, slices.Index(m.Zones, zone)
	}

	wishedA, othersA, oldestA := rank(a)
	wishedB, othersB, oldestB := rank(b)

	return cmp.Or(cmp.Compare(wishedA, wishedB), cmp.Compare(othersA, othersB), cmp.Compare(oldestA, oldestB), strings.Compare(a, b))
}

// distance is 0 for the type that was wished for, 1 for one that the same pods fit on, and 2 for any other.
func (m Market) distance(shape v1alpha1.InstanceType) int {
	index := slices.IndexFunc(m.Types, func(other v1alpha1.InstanceType) bool { return other.Name == m.Wish.InstanceType })
	if index < 0 || shape.Name == m.Wish.InstanceType {
		return 0
	}

	if wished := m.Types[index]; shape.Architecture == wished.Architecture && shape.CPUs >= wished.CPUs && shape.GPUs >= wished.GPUs &&
		shape.Memory.Cmp(wished.Memory) >= 0 {
		return 1
	}

	return 2
}
