package advertise_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/server/advertise"
)

func TestHostsAreToldWhatWasGivenOrElseTheListeningAddress(t *testing.T) {
	for _, test := range []struct{ listen, given, want string }{
		{"192.0.2.1:7443", "", "https://192.0.2.1:7443"},
		{"[2001:db8::1]:7443", "", "https://[2001:db8::1]:7443"},
		{":7443", "hostler.test", "https://hostler.test:7443"},
		{":7443", "hostler.test/", "https://hostler.test:7443"},
		{":7443", "hostler.test:9", "https://hostler.test:9"},
		{":7443", "2001:db8::1", "https://[2001:db8::1]:7443"},
		{":7443", "[2001:db8::1]", "https://[2001:db8::1]:7443"},
		{":7443", "https://Hostler.test/", "https://Hostler.test"},
	} {
		advertised, err := advertise.URL(test.listen, test.given)
		require.NoError(t, err, "%+v", test)
		assert.Equal(t, test.want, advertised.String())
	}
}

func TestAURLThatHostsCannotUseIsRefused(t *testing.T) {
	for _, given := range []string{
		"http://hostler.test", "https://hostler.test/path", "https://me@hostler.test", "https://hostler.test?a", "https://hostler.test#a",
		"https://", ":7443", "0.0.0.0", "https://[::]:7443", "hostler.test:", "hostler.test:65536", "hostler.test:https",
		"two words", "a;b.test", "https://$(name):7443",
	} {
		_, err := advertise.URL(":7443", given)
		assert.ErrorContains(t, err, "--advertise", given)
	}
}

func TestAListeningAddressNeedsANumberedPort(t *testing.T) {
	for _, listen := range []string{"", "7443", "192.0.2.1", "192.0.2.1:", "192.0.2.1:https", "192.0.2.1:65536"} {
		_, err := advertise.URL(listen, "hostler.test")
		assert.ErrorContains(t, err, "--listen", listen)
	}
}

func TestOnlyPortZeroGivesWayToTheKernelsChoice(t *testing.T) {
	for given, want := range map[string]string{
		"":                     "https://[::1]:4321",
		"hostler.test":         "https://hostler.test:4321",
		"hostler.test:9":       "https://hostler.test:9",
		"https://hostler.test": "https://hostler.test",
	} {
		advertised, err := advertise.URL("[::1]:0", given)
		require.NoError(t, err)
		assert.Equal(t, want, advertise.WithPort(advertised, &net.TCPAddr{Port: 4321}).String())
	}
}
