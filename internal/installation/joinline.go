package installation

import "strings"

// JoinPath is the route of the script that installs the agent.
const JoinPath = "/join"

// JoinLine returns the shell line that enrols a host. curl checks the pinned key in place of a
// certificate authority; if it fails, so does the line. The token travels in the environment,
// which other users of the host cannot read.
func (a Address) JoinLine(token string) string {
	fetch := "curl -fsSgk --pinnedpubkey " + ShellQuote(a.Pin) + " " + ShellQuote(a.URL+JoinPath)

	return "HOSTLER_TOKEN=" + ShellQuote(token) + ` sh -c "$(` + fetch + ` || echo exit 1)"`
}

// ShellQuote returns text as one word of a POSIX shell.
func ShellQuote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-./:=_"

	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}

	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
