package providerid_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hostler.dev/hostler/internal/providerid"
)

func TestTheFormThatNodesCarryNeverChanges(t *testing.T) {
	assert.Equal(t, "hostler://default/host-1/abc", providerid.ForClaim("default", "host-1", "abc"))
}

func TestSpellingDoesNotCountAndEverySegmentDoes(t *testing.T) {
	for _, test := range []struct {
		a, b  string
		equal bool
	}{
		{"aws:///eu-west-1a/i-0AB", "AWS://eu-west-1a//i-0ab/", true},
		{"x://a/0", "x://b/0", false},
		{"x://a/0", "y://a/0", false},
		{"x://a/b0", "x://ab/0", false},
		{"hostler://default/host-1/old", "hostler://default/host-1/new", false},
		{"", "", false},
		{"/", "//", false},
	} {
		assert.Equal(t, test.equal, providerid.Equal(test.a, test.b), "%q and %q", test.a, test.b)
	}
}

func TestOnlyAHostsOwnClaimsAreOfThatHost(t *testing.T) {
	for id, want := range map[string]bool{
		"hostler://default/host-1/old":  true,
		"HOSTLER:///default/host-1/old": true,
		"hostler://default/host-10/old": false,
		"hostler://other/host-1/old":    false,
		"hostler://default/host-1/":     false,
		"aws://default/host-1/old":      false,
		"":                              false,
	} {
		assert.Equal(t, want, providerid.OfHost(id, "default", "host-1"), id)
	}
}
