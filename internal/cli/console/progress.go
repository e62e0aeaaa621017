package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

// Line is what one thing is doing.
type Line struct {
	Subject, Text string
}

// Progress shows lines as they change: redrawn in place on a terminal, and one after another elsewhere.
type Progress struct {
	out   io.Writer
	began time.Time
	said  map[string]string
	// drawn is how many rows the last drawing took.
	drawn int
}

// NewProgress starts the clock.
func NewProgress(out io.Writer) *Progress {
	return &Progress{out: out, began: time.Now(), said: map[string]string{}}
}

// Elapsed returns the time since the start, in whole seconds.
func (p *Progress) Elapsed() time.Duration { return time.Since(p.began).Round(time.Second) }

// Show takes the whole present state.
func (p *Progress) Show(lines []Line) {
	if file, ok := p.out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 1 && height > 2 {
			p.draw(lines, width, height)

			return
		}
	}

	for _, line := range lines {
		if p.said[line.Subject] != line.Text {
			p.said[line.Subject] = line.Text
			_, _ = fmt.Fprintf(printableWriter{p.out}, "%6s  %s: %s\n", p.Elapsed(), line.Subject, strings.ReplaceAll(line.Text, "\n", "\n          "))
		}
	}
}

func (p *Progress) draw(lines []Line, width, height int) {
	var (
		rows   []string
		margin int
	)

	for _, line := range lines {
		margin = max(margin, len(line.Subject))
	}

	for _, line := range lines {
		text := fmt.Sprintf("%-*s  %s", margin, line.Subject, strings.ReplaceAll(line.Text, "\n", "\n    "))
		rows = append(rows, wrap(Printable(strings.ReplaceAll(text, "\t", " ")), width-1)...)
	}

	// The cursor cannot climb above the top of the screen.
	if room := height - 2; len(rows) > room {
		rows = append(rows[:room], fmt.Sprintf("and %d more lines", len(rows)-room))
	}

	var screen strings.Builder

	if p.drawn > 0 {
		fmt.Fprintf(&screen, "\x1b[%dA", p.drawn)
	}

	screen.WriteString("\r\x1b[J")

	for _, row := range rows {
		screen.WriteString(row + "\n")
	}

	p.drawn = len(rows)
	_, _ = io.WriteString(p.out, screen.String())
}

func wrap(text string, width int) []string {
	var rows []string

	for line := range strings.SplitSeq(text, "\n") {
		rest := []rune(line)
		for ; len(rest) > width; rest = rest[width:] {
			rows = append(rows, string(rest[:width]))
		}

		rows = append(rows, string(rest))
	}

	return rows
}
