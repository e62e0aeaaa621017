package token_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/token"
)

func TestARecordMatchesOnlyItsOwnTokenInItsOwnNamespace(t *testing.T) {
	made, secret, err := token.New("site", time.Now(), 1, nil)
	require.NoError(t, err)

	record, err := token.Read(secret)
	require.NoError(t, err)

	presented, err := token.Parse(made.String() + "\n")
	require.NoError(t, err)
	assert.True(t, record.Matches(presented))

	presented.Namespace = "other"
	assert.False(t, record.Matches(presented), "a copy of the Secret in another namespace")
	assert.False(t, record.Matches(token.Token{Namespace: made.Namespace, ID: made.ID}), "all that `token list` shows")
}

func TestAMalformedTokenIsRefused(t *testing.T) {
	for _, text := range []string{"", "hostler1.site.id", "hostler1.site.id.", "hostler2.site.id.secret", "hostler1.a/b.id.secret"} {
		_, err := token.Parse(text)
		assert.EqualError(t, err, "this is not an enrolment token", text)
	}
}

func TestARecordOfANewerFormatIsRefused(t *testing.T) {
	_, secret, err := token.New("site", time.Now(), 1, nil)
	require.NoError(t, err)

	secret.Data, err = token.Record{Format: 2}.Data()
	require.NoError(t, err)

	_, err = token.Read(secret)
	assert.ErrorContains(t, err, "newer Hostler")
}
