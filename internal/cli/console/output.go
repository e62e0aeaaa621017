package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Format is the value of --output. Empty is for people.
type Format string

// AddTo gives a command the flag.
func (f *Format) AddTo(command *cobra.Command) {
	command.Flags().VarP(f, "output", "o", "print json or yaml")
}

// String implements pflag.Value.
func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (f *Format) Type() string { return "format" }

// Set implements pflag.Value.
func (f *Format) Set(text string) error {
	if text != "json" && text != "yaml" {
		return errors.New("use json or yaml")
	}

	*f = Format(text)

	return nil
}

// Print writes a value as JSON or YAML, or else as text for people.
func Print[T any](command *cobra.Command, format Format, value T, text func(T) string) error {
	var (
		encoded []byte
		err     error
	)

	switch format {
	case "json":
		encoded, err = json.MarshalIndent(value, "", "  ")
		encoded = append(printableJSON(encoded), '\n')
	case "yaml":
		encoded, err = printableYAML(value)
	default:
		encoded = []byte(Printable(text(value)))
	}

	if err == nil {
		_, err = command.OutOrStdout().Write(encoded)
	}

	return err
}

// List is a table of items.
type List[T any] struct {
	// Heading holds the columns' names, with spaces between them.
	Heading string
	Row     func(T) []string
	// Empty says what to do when there is no item. It goes to standard error.
	Empty string
}

// Print writes the items as a table, or as an array of JSON or YAML.
func (l List[T]) Print(command *cobra.Command, format Format, items []T) error {
	if len(items) == 0 && format == "" {
		Remark(command, "%s", l.Empty)

		return nil
	}

	return Print(command, format, append([]T{}, items...), l.Text)
}

// Text returns the table.
func (l List[T]) Text(items []T) string {
	rows := [][]string{strings.Fields(l.Heading)}
	for _, item := range items {
		rows = append(rows, l.Row(item))
	}

	return Columns(rows)
}

var trailingSpaces = regexp.MustCompile(`(?m) +$`)

// Columns aligns rows of cells. A cell keeps its first line, and an empty one shows a dash unless it is the last.
func Columns(rows [][]string) string {
	var text strings.Builder

	writer := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)

	for _, row := range rows {
		cells := make([]string, len(row))

		for i, cell := range row {
			cell, _, _ = strings.Cut(cell, "\n")
			if cells[i] = Printable(strings.ReplaceAll(cell, "\t", " ")); i < len(row)-1 {
				cells[i] = cmp.Or(cells[i], "-")
			}
		}

		// The tab before an empty last cell stays, or the rows above and below it would not be aligned with each other.
		_, _ = fmt.Fprintln(writer, strings.Join(cells, "\t"))
	}

	_ = writer.Flush()

	return trailingSpaces.ReplaceAllString(text.String(), "")
}

// Indent indents every line of a text.
func Indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  ") + "\n"
}

// Age says in a few characters how long ago something was.
func Age(since time.Time) string { return duration.HumanDuration(time.Since(since)) }

// Count returns "1 host" or "2 hosts".
func Count[N int | int32](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}

	return fmt.Sprintf("%d %ss", count, noun)
}
