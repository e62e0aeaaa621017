package worklog

import (
	"regexp"
	"strings"
)

const (
	maxLineBytes = 2 << 10
	maxTailBytes = 3 << 10
	redacted     = "[redacted]"
)

var (
	// A token need not start a word: in quoted output it can follow the n of an escaped newline.
	token       = regexp.MustCompile(`hostler1(\.[a-z0-9-]+){3}|[a-z0-9]{6}\.[a-z0-9]{16}\b`)
	privateKey  = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`)
	namedSecret = regexp.MustCompile(
		`(?i)(--token[ =]|token(?:-secret)?"?(?:: |:")|certificate[- ]?key"?[ =:]+|key-data"?: ?|bearer )\S{16,}`)
)

var (
	colour = regexp.MustCompile("\x1b\\[[0-9;]*m")
	// inventory matches the forty lines in which kubeadm lists the kernel's options. They would push the cause out of a tail.
	inventory = regexp.MustCompile(`^(CONFIG|CGROUPS)_[A-Z0-9_]+: enabled`)
)

// Redact hides enrolment and bootstrap tokens, private keys and the values of settings that hold secrets.
func Redact(text string) string {
	text = privateKey.ReplaceAllString(text, redacted)
	text = namedSecret.ReplaceAllString(text, "${1}"+redacted)

	return token.ReplaceAllString(text, redacted)
}

// Output passes what one command prints to the log, by whole lines so that no secret is split.
type Output struct {
	log       *Log
	line      []byte
	tail      string
	insideKey bool
}

// Command notes that a command starts, and returns the writer for its output.
func (l *Log) Command(words ...string) *Output {
	l.Print("$ " + strings.Join(words, " "))

	return &Output{log: l}
}

// Write implements io.Writer. It drops the end of a very long line.
func (o *Output) Write(content []byte) (int, error) {
	for _, character := range content {
		if character == '\n' || character == '\r' {
			o.endLine()
		} else if len(o.line) < 2*maxLineBytes {
			o.line = append(o.line, character)
		}
	}

	return len(content), nil
}

// Finish logs what is left, and returns the last lines.
func (o *Output) Finish() string {
	o.endLine()

	return strings.TrimSpace(o.tail)
}

func (o *Output) endLine() {
	line := colour.ReplaceAllString(string(o.line), "")
	o.line = o.line[:0]

	hidden := o.insideKey
	if strings.Contains(line, "PRIVATE KEY-----") {
		o.insideKey = strings.LastIndex(line, "-----BEGIN") > strings.LastIndex(line, "-----END")
	}

	if hidden || strings.TrimSpace(line) == "" || inventory.MatchString(line) {
		return
	}

	// Cutting first could leave the start of a secret that no pattern matches.
	line = o.log.Redact(line)
	line = line[:min(len(line), maxLineBytes)]

	o.tail = Tail(o.tail+line+"\n", maxTailBytes)
	o.log.Print("  " + line)
}
