package site

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSixZonesFitEveryVPCWithoutOverlapAndHoldABalancer(t *testing.T) {
	for bits := 16; bits <= 21; bits++ {
		vpc := netip.PrefixFrom(netip.MustParseAddr("172.20.0.0"), bits)

		var all []netip.Prefix

		for zone := range 6 {
			private, public := Ranges(vpc, zone)

			for _, subnet := range []netip.Prefix{private, public} {
				assert.True(t, vpc.Contains(subnet.Addr()), "%s in %s", subnet, vpc)
				assert.LessOrEqual(t, subnet.Bits(), 27)

				for _, other := range all {
					assert.False(t, subnet.Overlaps(other), "%s and %s", subnet, other)
				}

				all = append(all, subnet)
			}
		}
	}
}
