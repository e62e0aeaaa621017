package gateway

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func allowed(limiter *limiter, address string, attempts int, now time.Time) (count int) {
	for range attempts {
		if limiter.allow(address, now) {
			count++
		}
	}

	return count
}

func TestOneNoisyAddressUsesUpOnlyItsOwnRate(t *testing.T) {
	limiter, now := newLimiter(), time.Now()

	assert.Equal(t, perAddressBurst, allowed(limiter, "noisy", 2*overallBurst, now))
	assert.Equal(t, 1, allowed(limiter, "quiet", 1, now))
	assert.Equal(t, perAddressRate, allowed(limiter, "noisy", overallBurst, now.Add(time.Second)))
}

func TestManyAddressesShareOneRateInBoundedMemory(t *testing.T) {
	limiter, now, total := newLimiter(), time.Now(), 0

	for i := range 2 * rememberedAddresses {
		total += allowed(limiter, strconv.Itoa(i), 1, now)
	}

	assert.Equal(t, overallBurst, total)
	assert.Equal(t, rememberedAddresses, limiter.perAddress.Len())
}
