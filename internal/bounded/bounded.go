// Package bounded reads input up to a limit. Where io.LimitReader would cut it short in silence, it fails and names the limit.
package bounded

import (
	"fmt"
	"io"
	"os"
)

// Error is a limit that the input has passed.
type Error int64

func (e Error) Error() string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if size := Error(1) << (30 - 10*i); e >= size && e%size == 0 {
			return fmt.Sprintf("it is larger than the limit of %d %s", int64(e/size), unit)
		}
	}

	return fmt.Sprintf("it is larger than the limit of %d bytes", int64(e))
}

// Reader yields Limit bytes of Source, and then an Error if there are more. Both may change between reads.
type Reader struct {
	Source io.Reader
	Limit  int64

	read int64
}

func (r *Reader) Read(into []byte) (int, error) {
	room := r.Limit - r.read
	if room < 0 {
		return 0, Error(r.Limit)
	}

	// At the limit, one more byte tells the end of the input from too much of it.
	count, err := r.Source.Read(into[:min(int64(len(into)), max(room, 1))])
	if r.read += int64(count); r.read > r.Limit {
		return 0, Error(r.Limit)
	}

	return count, err
}

// ReadAll is io.ReadAll with a limit.
func ReadAll(source io.Reader, limit int64) ([]byte, error) {
	return io.ReadAll(&Reader{Source: source, Limit: limit})
}

// ReadFile is os.ReadFile with a limit.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()

	return ReadAll(file, limit)
}
