package worklog_test

import (
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/agent/worklog"
	"hostler.dev/hostler/internal/wire"
)

// open loads the log in path, and repeats its lines to service.
func open(t *testing.T, path string, service io.Writer) *worklog.Log {
	t.Helper()

	folder, err := state.Open(path)
	require.NoError(t, err)

	log, err := worklog.Open(folder, slog.New(slog.NewTextHandler(service, nil)), time.Now, func() {})
	require.NoError(t, err)

	return log
}

func TestLinesAndValuesOfASecretFileAreHiddenInWhatAProgramSays(t *testing.T) {
	log := open(t, t.TempDir(), io.Discard)
	log.Hide([]byte("phrase = \"open sesame\"\r\ndebug: true\nbare-secret"))

	output := log.Command("check")
	_, err := io.WriteString(output, "bad value open sesame, not true\nline 3: bare-secret?\n")
	require.NoError(t, err)

	for _, said := range []string{output.Finish(), log.String()} {
		require.NotRegexp(t, "sesame|bare", said)
		require.Contains(t, said, "not true")
	}
}

func TestSecretsAreHiddenHoweverTheOutputIsSplit(t *testing.T) {
	const secret = "0123456789abcdef"

	for _, text := range []string{
		"kubeadm join --discovery-token abcdef." + secret,
		`cannot parse "bootstrapTokens:\nabcdef.` + secret + `"`,
		"HOSTLER_TOKEN=hostler1.default.k3v9." + secret + "qrstuvwxyz",
		"token-secret: " + secret,
		`{"token":"` + secret + `"}`,
		"certificateKey: " + secret,
		"    client-key-data: " + secret,
		"Authorization: Bearer " + secret,
		"-----BEGIN RSA PRIVATE KEY-----\n" + secret + "\n" + secret + "\n-----END RSA PRIVATE KEY-----",
		`"-----BEGIN PRIVATE KEY-----\n` + secret + `\n-----END PRIVATE KEY-----"`,
	} {
		var service strings.Builder

		log := open(t, t.TempDir(), &service)
		output := log.Command("kubeadm")

		_, err := io.Copy(output, iotest.OneByteReader(strings.NewReader(text+"\nthe cause")))
		require.NoError(t, err)

		for _, shown := range []string{output.Finish(), log.String(), service.String()} {
			require.NotContains(t, shown, secret, text)
			require.Contains(t, shown, "the cause", text)
		}
	}
}

func TestOrdinaryOutputIsLeftAlone(t *testing.T) {
	const text = `[bootstrap-token] Writing "apiserver-kubelet-client.key" for admissionregistration.k8s.io`

	require.Equal(t, text, worklog.Redact(text))
}

func TestLogIsBoundedValidAndOutlivesTheProcess(t *testing.T) {
	path := t.TempDir()
	log := open(t, path, io.Discard)

	for range 300 {
		log.Print(strings.Repeat("é\xff", 300))
	}

	log.Print("the last line")

	require.LessOrEqual(t, len(log.String()), wire.MaxLogBytes)
	require.True(t, utf8.ValidString(log.String()))
	require.True(t, strings.HasSuffix(log.String(), " the last line\n"))
	require.Equal(t, log.String(), open(t, path, io.Discard).String())
}
