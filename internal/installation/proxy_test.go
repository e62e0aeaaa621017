package installation_test

import (
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/egress"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/test/tunnel"
)

// This is the real curl. The host's own settings would have it go around any proxy.
func TestTheJoinLineGoesThroughItsProxyOrSaysWhyNot(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(response, `echo "joined $HOSTLER_NAME by $HOSTLER_TOKEN"`)
	}))
	t.Cleanup(server.Close)

	sum, target := sha256.Sum256(server.Certificate().RawSubjectPublicKeyInfo), server.Listener.Addr().String()
	pin, otherPin := "sha256//"+base64.StdEncoding.EncodeToString(sum[:]), "sha256//"+base64.StdEncoding.EncodeToString(make([]byte, 32))
	plain, secure := tunnel.New(t, target, false), tunnel.New(t, target, true)

	for _, test := range []struct{ proxy, authorities, pin, want string }{
		{plain.URL, "", pin, "joined a by it's"},
		{secure.URL, secure.Authority(), pin, "joined a by it's"},
		{secure.URL, "", pin, "the proxy has a certificate that this host does not trust"},
		{plain.URL, "", otherPin, "the proxy replaces the certificate of the server"},
		{tunnel.New(t, "", false).URL, "", pin, "the proxy does not connect to the server"},
		{"http://127.0.0.1:1", "", pin, "the proxy cannot be reached"},
	} {
		proxy, err := egress.ParseProxy(test.proxy)
		require.NoError(t, err)

		address := installation.Address{URL: "https://127.0.0.1:1", Pin: test.pin}
		line, err := address.JoinLineThrough("it's", egress.Settings{Proxy: proxy, Authorities: test.authorities})
		require.NoError(t, err)

		command := exec.CommandContext(t.Context(), "/bin/sh", "-c", "HOSTLER_NAME=a "+line)
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "no_proxy=*", "NO_PROXY=*"}
		output, err := command.CombinedOutput()

		assert.Contains(t, string(output), test.want)
		assert.Equal(t, test.want == "joined a by it's", err == nil, "%s", output)
	}
}
