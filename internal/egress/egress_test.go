package egress_test

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/egress"
	"hostler.dev/hostler/test/tunnel"
)

func TestAProxyIsAURLWithAPort(t *testing.T) {
	for text, want := range map[string]string{
		"http://proxy.example.com:3128/":       "http://proxy.example.com:3128",
		"\ufeffHTTPS://[2001:db8::1]:443\r\n":  "https://[2001:db8::1]:443",
		"http://DOM%5Cme:it's%20$x@proxy:8080": "http://DOM%5Cme:it%27s%20$x@proxy:8080",
	} {
		proxy, err := egress.ParseProxy(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, proxy.String())
	}

	for _, text := range []string{
		"", "hush:3128", "socks5://hush:1080", "http://hush", "http://hush:0", "http://hush:65536", "http://:3128", "http://hush:1/wpad.dat",
		"http://me:hush#@proxy:3128", "http://hush':1", "http://hush:1\nA=b",
	} {
		_, err := egress.ParseProxy(text)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestAnExemptionIsOneWord(t *testing.T) {
	for _, entry := range []string{"registry", ".example.com", "*.example.com", "registry:5000", "192.0.2.0/24", "::1"} {
		assert.NoError(t, egress.CheckExemption(entry), entry)
	}

	for _, entry := range []string{"", "a,b", "a b", "a'", "a\nb", "https://a", "fe80::1%'"} {
		assert.Error(t, egress.CheckExemption(entry), entry)
	}
}

func TestAuthoritiesWorkAsPeopleSaveThem(t *testing.T) {
	clean := tunnel.New(t, "", true).Authority()
	block, _ := pem.Decode([]byte(clean))

	for name, content := range map[string]string{
		"CRLF and a mark": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"no last newline": strings.TrimSpace(clean),
		"indented":        "  " + strings.ReplaceAll(clean, "\n", " \n  "),
		"with its text":   "subject=Example\n\n" + clean + "# the end\n",
		"DER":             string(block.Bytes),
	} {
		got, err := egress.ParseAuthorities([]byte(content))
		require.NoError(t, err, name)
		assert.Equal(t, clean, got, name)
	}

	for cause, content := range map[string]string{
		"holds no certificate": "<html>",
		"cut short":            clean + clean[:200],
		"private key":          clean + string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY"})),
		"number 2":             clean + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: []byte("a")})),
		"more than 64 KiB":     clean + strings.Repeat("\n", egress.MaxAuthorityBytes),
	} {
		_, err := egress.ParseAuthorities([]byte(content))
		assert.ErrorContains(t, err, cause)
	}
}

func TestAProcessAddsPrivateNetworksAndAuthoritiesToItsEnvironment(t *testing.T) {
	folder, authority := t.TempDir(), tunnel.New(t, "", true).Authority()
	given, before, kept := filepath.Join(folder, "given"), filepath.Join(folder, "before"), filepath.Join(folder, "new", "kept")

	require.NoError(t, os.WriteFile(given, []byte(authority), 0o600))
	require.NoError(t, os.WriteFile(before, []byte("those from before"), 0o600))

	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY"} {
		t.Setenv(name, "")
	}

	t.Setenv("no_proxy", ".before.test")
	t.Setenv("SSL_CERT_FILE", before)

	var flags egress.Flags

	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddTo(set, "")
	flags.AddExemptionsTo(set, "")
	require.NoError(t, set.Parse([]string{"--proxy", "http://127.0.0.1:1", "--no-proxy", ".a.test, b.test,", "--extra-ca", given}))
	require.NoError(t, flags.Adopt(kept))

	assert.Equal(t, "http://127.0.0.1:1", os.Getenv("HTTPS_PROXY"))
	assert.Regexp(t, `^\.before\.test,\.a\.test,b\.test,10\.0\.0\.0/8,.*192\.168\.0\.0/16`, os.Getenv("NO_PROXY"))

	trusted, err := os.ReadFile(os.Getenv("SSL_CERT_FILE"))
	require.NoError(t, err)
	assert.Equal(t, authority+"those from before", string(trusted))
}
