package console

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// steers reports whether a character can give a terminal an order.
func steers(r rune) bool { return r != '\n' && r != '\t' && unicode.IsControl(r) }

// Printable replaces the characters by which text from a host could take over a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if steers(r) {
			return unicode.ReplacementChar
		}

		return r
	}, text)
}

// printableJSON escapes those characters that the encoder lets through, such as the one-character form of "ESC [".
func printableJSON(encoded []byte) []byte {
	escaped := make([]byte, 0, len(encoded))

	for _, r := range string(encoded) {
		if steers(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = append(escaped, string(r)...)
		}
	}

	return escaped
}

// printableYAML goes by way of such JSON, since the converter refuses a bare control character. It escapes them again as it writes.
func printableYAML[T any](value T) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}

	return yaml.JSONToYAML(printableJSON(encoded))
}

// Out is a command's standard output, for code that prints whole lines by itself. All that it gets is made Printable.
func Out(command *cobra.Command) io.Writer { return printableWriter{command.OutOrStdout()} }

// Err is the same for standard error.
func Err(command *cobra.Command) io.Writer { return printableWriter{command.ErrOrStderr()} }

type printableWriter struct{ to io.Writer }

func (w printableWriter) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.to, Printable(string(text))); err != nil {
		return 0, err
	}

	return len(text), nil
}
