package machine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/placement"
	"hostler.dev/hostler/internal/scaling"
)

func TestOffersComeInOrder(t *testing.T) {
	found := &placement.Placement{
		Types:   []v1alpha1.InstanceType{{Name: "s", CPUs: 2}, {Name: "m", CPUs: 4}, {Name: "l", CPUs: 8}},
		Subnets: []placement.Subnet{{Zone: "b"}, {Zone: "a"}},
	}

	for want, market := range map[string]Market{
		"sa ma la sb mb lb":                         {},
		"sb mb lb sa ma la":                         {Zones: []string{"a"}},
		"sb mb lb":                                  {Zone: "b", Zones: []string{"b"}},
		"sb* mb* lb* sa* ma* la*":                   {Kind: v1alpha1.SpotOnly, Zones: []string{"b", "a"}},
		"sa* ma* la* sb* mb* lb* sa ma la sb mb lb": {Kind: v1alpha1.SpotFirst},
		"sa* ma* la* sa ma la sb* mb* lb* sb mb lb": {Kind: v1alpha1.SpotFirst, Spread: true},
		"mb lb sb ma la sa":                         {Wish: scaling.Wish{InstanceType: "m", Zone: "b"}, Zones: []string{"b"}},
	} {
		market.Placement = found

		var offers []string
		for _, offer := range market.Offers() {
			offers = append(offers, fmt.Sprint(offer.InstanceType.Name, offer.Zone, map[bool]string{true: "*"}[offer.Spot]))
		}

		assert.Equal(t, want, strings.Join(offers, " "))
	}
}
