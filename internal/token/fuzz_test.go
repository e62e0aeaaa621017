package token_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"hostler.dev/hostler/internal/token"
	"hostler.dev/hostler/test/garble"
)

const issued = "hostler1.default.k3v9.mfrg"

func recordOf(t testing.TB, text string) token.Record {
	t.Helper()

	parsed, err := token.Parse(text)
	require.NoError(t, err)

	secret, err := parsed.Secret(token.Record{MaxUses: 1})
	require.NoError(t, err)

	record, err := token.Read(secret)
	require.NoError(t, err)

	return record
}

// requireSafe holds for any text, and returns whether it is a token. The record is that of the original.
func requireSafe(t *testing.T, text, original string, record token.Record) bool {
	t.Helper()

	parsed, err := token.Parse(text)
	if err != nil {
		require.Zero(t, parsed)

		return false
	}

	require.Equal(t, strings.TrimSpace(text), parsed.String())
	require.Empty(t, validation.IsDNS1123Label(parsed.Namespace), text)
	require.Empty(t, validation.IsDNS1123Subdomain(token.SecretName(parsed.ID)), text)
	require.Equal(t, strings.TrimSpace(text) == original, record.Matches(parsed), text)

	return true
}

func TestATokenReadsBackAndNoOtherTextPassesForIt(t *testing.T) {
	verdicts := map[bool]int{}

	for seed := range 200 {
		random := garble.Seeded(seed)
		label := func() string { return "a" + garble.Text(random, "abcxyz019-", 0, 61) + "z" }
		text := strings.Join([]string{"hostler1", label(), label(), label()}, ".")
		record := recordOf(t, text)

		require.True(t, requireSafe(t, text, text, record))

		for range 20 {
			verdicts[requireSafe(t, string(garble.Bytes(random, []byte(text))), text, record)]++
		}
	}

	require.Len(t, verdicts, 2, "some changes leave a token, and some do not")
}

func FuzzATokenThatParsesIsSafeToLookUp(f *testing.F) {
	for _, text := range []string{"", issued, " hostler1.a.b.c\r\n", "hostler1...", "hostler1.a/../b.c.d", "hostler1.a.b.c.d"} {
		f.Add(text)
	}

	record := recordOf(f, issued)

	f.Fuzz(func(t *testing.T, text string) { requireSafe(t, text, issued, record) })
}
