package token_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"hostler.dev/hostler/internal/token"
)

func FuzzATokenThatParsesIsSafeToLookUp(f *testing.F) {
	for _, text := range []string{"", "hostler1.default.k3v9.mfrg", " hostler1.a.b.c\r\n", "hostler1...", "hostler1.a/../b.c.d", "hostler1.a.b.c.d"} {
		f.Add(text)
	}

	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := token.Parse(text)
		if err != nil {
			require.Zero(t, parsed)

			return
		}

		require.Equal(t, strings.TrimSpace(text), parsed.String())
		require.Empty(t, validation.IsDNS1123Label(parsed.Namespace))
		require.Empty(t, validation.IsDNS1123Subdomain(token.SecretName(parsed.ID)))
		require.False(t, token.Record{}.Matches(parsed))
	})
}
