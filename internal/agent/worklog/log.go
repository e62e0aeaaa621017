// Package worklog keeps the record of steps and commands that `hostler host logs` shows.
package worklog

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/wire"
)

const fileName = "work.log"

// Log is a bounded log without secrets that outlives the process.
type Log struct {
	folder  state.Folder
	logger  *slog.Logger
	now     func() time.Time
	changed func()

	mutex   sync.Mutex
	content []byte
	step    string

	hidden hidden
}

// Open loads the log. It repeats each new line to logger, and then calls changed, which must not block.
func Open(folder state.Folder, logger *slog.Logger, now func() time.Time, changed func()) (*Log, error) {
	content, err := folder.Read(fileName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	// A power cut can leave zeros, or part of a line, at the end.
	content = bytes.ReplaceAll(content, []byte{0}, nil)
	content = content[:bytes.LastIndexByte(content, '\n')+1]

	return &Log{folder: folder, logger: logger, now: now, changed: changed, content: content}, nil
}

// Begin notes that a step starts.
func (l *Log) Begin(step string) {
	l.mutex.Lock()
	l.step = step
	l.mutex.Unlock()

	l.Print(step)
}

// End notes that no step is running, and flushes the log to disk.
func (l *Log) End() {
	l.mutex.Lock()
	defer l.mutex.Unlock()

	l.step = ""
	l.report(l.folder.Write(fileName, l.content))
	l.changed()
}

// Step returns the running step, or "".
func (l *Log) Step() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()

	return l.step
}

// Print adds text, with the time before each line.
func (l *Log) Print(text string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()

	start := len(l.content)

	for line := range strings.SplitSeq(Redact(text), "\n") {
		l.logger.Info(line)
		l.content = l.now().UTC().AppendFormat(l.content, "2006-01-02T15:04:05.000Z ")
		l.content = append(append(l.content, line...), '\n')
	}

	if len(l.content) > 2*wire.MaxLogBytes {
		l.content = []byte(Tail(string(l.content), wire.MaxLogBytes))
		l.report(l.folder.Write(fileName, l.content))
	} else {
		l.report(l.appendToFile(l.content[start:]))
	}

	l.changed()
}

// String returns as much of the end of the log as a report may hold.
func (l *Log) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()

	return Tail(string(l.content), wire.MaxLogBytes)
}

// Tail returns the end of text as valid UTF-8 of at most limit bytes, from the start of a line if there is one.
func Tail(text string, limit int) string {
	text = strings.ToValidUTF8(text, "?")
	if len(text) <= limit {
		return text
	}

	if _, rest, _ := strings.Cut(text[len(text)-limit-1:], "\n"); rest != "" {
		return rest
	}

	return strings.ToValidUTF8(text[len(text)-limit:], "")
}

// appendToFile lets lines survive the process without paying for a flush each.
func (l *Log) appendToFile(lines []byte) error {
	file, err := os.OpenFile(l.folder.Path(fileName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}

	_, err = file.Write(lines)

	return errors.Join(err, file.Close())
}

// report keeps a full disk from stopping the work that may free it.
func (l *Log) report(err error) {
	if err != nil {
		l.logger.Warn("Cannot store the work log", "error", err)
	}
}
