package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
)

// checked reads a stream that ends in the SHA-256 of the rest. It yields the rest, and ends in an error unless the two agree.
type checked struct {
	source *bufio.Reader
	hash   hash.Hash
	// subject names the stream in that error.
	subject string
}

func newChecked(source io.Reader, subject string) *checked {
	return &checked{source: bufio.NewReaderSize(source, bufferSize), hash: sha256.New(), subject: subject}
}

func (c *checked) Read(into []byte) (int, error) {
	ahead, err := c.source.Peek(min(len(into)+sha256.Size, bufferSize))

	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return 0, err
	case len(ahead) > sha256.Size || err == nil:
		count := copy(into, ahead[:len(ahead)-sha256.Size])
		c.hash.Write(into[:count])

		return c.source.Discard(count)
	case !bytes.Equal(ahead, c.hash.Sum(nil)):
		return 0, fmt.Errorf("%s does not end in its hash", c.subject)
	default:
		return 0, io.EOF
	}
}

// blaming tells the faults of a backup from those of the disk that it is copied to.
type blaming struct{ io.Reader }

func (b blaming) Read(into []byte) (int, error) {
	count, err := b.Reader.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}

	return count, err
}

func damaged(cause error) error {
	return fmt.Errorf("it is cut short or was altered (%s); use another backup", cause.Error())
}
