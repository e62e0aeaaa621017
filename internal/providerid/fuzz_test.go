package providerid_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/providerid"
)

func FuzzAnIDKeepsItsMeaningHoweverItIsSpelt(f *testing.F) {
	for _, id := range []string{
		"", "/", "aws:///eu-west-1a/i-0abc", "AWS:////i-0ABC/", "hostler://default/host/claim", "hostler://default/host-2/claim", "\xff/İ",
	} {
		f.Add(id)
	}

	f.Fuzz(func(t *testing.T, id string) {
		key := providerid.Key(id)
		require.Equal(t, key, providerid.Key(key))
		require.Equal(t, key != "", providerid.Equal(id, strings.ReplaceAll(id, "/", "//")+"/"))
		require.False(t, providerid.Equal(id, id+"/more"))
		require.NotContains(t, providerid.InstanceOf(id), "/")
		require.False(t, providerid.OfHost(id, "default", "host") && providerid.OfHost(id, "default", "host-2"))
	})
}
