package pki_test

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"hostler.dev/hostler/internal/pki"
)

func TestAServingCertificateRenewsAtHalfOfItsLifeOrWhenTheClockIsSetBack(t *testing.T) {
	start := time.Unix(2e9, 0)

	certificate, authorityKey, err := pki.NewAuthority("test", start)
	require.NoError(t, err)

	authority, err := pki.ParseAuthority(certificate, authorityKey)
	require.NoError(t, err)

	key, _, err := pki.NewKey()
	require.NoError(t, err)

	serving := &pki.Serving{Authority: authority, Key: key, Leaf: pki.Leaf{Hosts: []string{"localhost"}, Lifetime: time.Hour}}

	for _, step := range []struct{ minute, expires time.Duration }{{0, 60}, {29, 60}, {30, 90}, {59, 90}, {600, 660}, {10, 70}} {
		now := start.Add(step.minute * time.Minute)
		serving.Clock = clocktesting.NewFakePassiveClock(now)

		served, err := serving.Certificate(nil)
		require.NoError(t, err)

		leaf, err := x509.ParseCertificate(served.Certificate[0])
		require.NoError(t, err)

		_, err = leaf.Verify(x509.VerifyOptions{Roots: authority.Pool(), CurrentTime: now, DNSName: "localhost"})
		require.NoError(t, err)
		assert.Equal(t, step.expires*time.Minute, leaf.NotAfter.Sub(start))
		assert.Equal(t, key.Public(), leaf.PublicKey, "join lines pin it")
	}
}
