package installation

import (
	"encoding/base64"
	"errors"
	"strings"

	"hostler.dev/hostler/internal/egress"
)

// JoinPath is the route of the script that installs the agent.
const JoinPath = "/join"

// afterProxy runs the script, or says what curl's status means behind a proxy.
const afterProxy = `; case $? in 0) eval "$script"; exit;; ` +
	`90) cause="replaces the certificate of the server; exempt it from TLS inspection";; ` +
	`60) cause="has a certificate that this host does not trust; make the line with --extra-ca";; ` +
	`5|7|28) cause="cannot be reached";; *) cause="does not connect to the server; allow CONNECT to its port";; esac; ` +
	`echo "hostler: the proxy $cause" >&2; exit 1`

// JoinLine returns the shell line that enrols a host. curl checks the pinned key in place of a
// certificate authority; if it fails, so does the line. The token travels in the environment,
// which other users of the host cannot read.
func (a Address) JoinLine(token string) string {
	return "HOSTLER_TOKEN=" + ShellQuote(token) + ` sh -c "$(` + a.fetch() + ` || echo exit 1)"`
}

// JoinLineThrough is JoinLine for hosts that may be behind a proxy, which then takes the place of any in their environment.
func (a Address) JoinLineThrough(token string, way egress.Settings) (string, error) {
	if way.Authorities != "" && (way.Proxy == nil || way.Proxy.Scheme != "https") {
		return "", errors.New("a join line needs --extra-ca only for an https:// proxy: it pins the server's key, and trusts no authority for that")
	}

	if way.Proxy == nil {
		return a.JoinLine(token), nil
	}

	variables, fetch := "https_proxy="+ShellQuote(way.Proxy.String())+" no_proxy= NO_PROXY= ", a.fetch()

	if way.Authorities != "" {
		variables += "HOSTLER_PROXY_CA=" + base64.StdEncoding.EncodeToString([]byte(way.Authorities)) + " "
		fetch = `echo "$HOSTLER_PROXY_CA" | base64 -d | ` + fetch + " --proxy-cacert /dev/stdin"
	}

	return variables + "HOSTLER_TOKEN=" + ShellQuote(token) + " sh -c " + ShellQuote("script=$("+fetch+" --connect-timeout 20)"+afterProxy), nil
}

func (a Address) fetch() string {
	return "curl -fsSgk --pinnedpubkey " + ShellQuote(a.Pin) + " " + ShellQuote(a.URL+JoinPath)
}

// ShellQuote returns text as one word of a POSIX shell.
func ShellQuote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-./:=_"

	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}

	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
