package gateway

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/types/known/timestamppb"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

func TestASkewNearTheLimitDoesNotFlap(t *testing.T) {
	var status v1alpha1.HostStatus

	now := time.Now()

	for _, step := range []struct {
		skew  time.Duration
		words string
	}{
		{59 * time.Second, ""},
		{61 * time.Second, "1m1s ahead"},
		{59 * time.Second, "1m1s ahead"},
		{63 * time.Second, "1m1s ahead"},
		{-time.Hour, "1h0m0s behind"},
		{-29 * time.Second, ""},
		{-59 * time.Second, ""},
	} {
		report{Report: &wire.Report{SentAt: timestamppb.New(now.Add(step.skew))}, received: now}.applyTo(&status)

		if step.words == "" {
			assert.Empty(t, status.Problems, step.skew)
		} else if assert.Len(t, status.Problems, 1, step.skew) {
			assert.Contains(t, status.Problems[0].Message, step.words)
		}
	}
}

func TestOnlyEvidenceTellsTwoMachinesApart(t *testing.T) {
	hardware := func(uuid string, addresses ...string) *v1alpha1.Hardware {
		return hardwareOf(&wire.Hardware{SystemUuid: uuid, MacAddresses: addresses})
	}

	assert.True(t, sameMachine(hardware("AB", "1"), hardware("ab", "2")), "a new network card")
	assert.False(t, sameMachine(hardware("ab", "1"), hardware("cd", "1")), "other firmware")
	assert.True(t, sameMachine(hardware("", "1", "2"), hardware("", "2", "3")), "one card in common")
	assert.False(t, sameMachine(hardware("", "1"), hardware("ab", "2")), "no card in common")
	assert.True(t, sameMachine(hardware("ab"), hardware("", "1")), "nothing to compare")
	assert.True(t, sameMachine(hardware(""), hardware("ab", "1")), "nothing known")
}
