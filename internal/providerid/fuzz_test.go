package providerid_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/providerid"
	"hostler.dev/hostler/test/garble"
)

// requireOneMeaning holds for any text.
func requireOneMeaning(t *testing.T, id string) {
	key := providerid.Key(id)
	require.Equal(t, key, providerid.Key(key))
	require.NotContains(t, key, "//")
	require.Equal(t, key != "", providerid.Equal(id, strings.ReplaceAll(id, "/", "//")+"/"))
	require.False(t, providerid.Equal(id, id+"/more"))
	require.NotContains(t, providerid.InstanceOf(id), "/")
	require.Equal(t, providerid.InstanceOf(key), providerid.InstanceOf(id))
	require.False(t, providerid.OfHost(id, "default", "host") && providerid.OfHost(id, "default", "host-2"))
}

func TestAGeneratedIDNamesItsOwnMachineAndNoOther(t *testing.T) {
	segments := regexp.MustCompile(`[^/]+`)

	for seed := range 200 {
		random := garble.Seeded(seed)
		name := func() string { return garble.Text(random, "abcxyz019-", 1, 20) }
		namespace, host, claim, instance := name(), name(), name(), "i-"+name()
		own, rented := providerid.ForClaim(namespace, host, claim), providerid.ForInstance(name(), instance)

		require.True(t, providerid.OfHost(own, namespace, host), own)
		require.False(t, providerid.OfHost(own, namespace, host+"0") || providerid.OfHost(rented, namespace, host), own)
		require.Equal(t, instance, providerid.InstanceOf(strings.ToUpper(rented)))
		require.Empty(t, providerid.InstanceOf(own))

		for _, id := range slices.Repeat([]string{own, rented}, 10) {
			other := string(garble.Bytes(random, []byte(id)))
			requireOneMeaning(t, other)

			same := slices.EqualFunc(segments.FindAllString(id, -1), segments.FindAllString(other, -1), strings.EqualFold)
			require.Equal(t, same, providerid.Equal(id, other), "%q and %q", id, other)
		}
	}
}

func FuzzAnIDKeepsItsMeaningHoweverItIsSpelt(f *testing.F) {
	for _, id := range []string{
		"", "/", "aws:///eu-west-1a/i-0abc", "AWS:////i-0ABC/", "hostler://default/host/claim", "hostler://default/host-2/claim", "\xff/İ",
	} {
		f.Add(id)
	}

	f.Fuzz(requireOneMeaning)
}
