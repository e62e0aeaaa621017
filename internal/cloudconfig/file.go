package cloudconfig

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"hostler.dev/hostler/internal/wire"
)

type file struct {
	Path        string `yaml:"path"`
	Content     string `yaml:"content"`
	Encoding    string `yaml:"encoding"`
	Owner       string `yaml:"owner"`
	Permissions string `yaml:"permissions"`
	Append      bool   `yaml:"append"`
}

// convert takes no more room than is given.
func (f file) convert(room int) (*wire.ScriptFile, error) {
	if !path.IsAbs(f.Path) || path.Clean(f.Path) == "/" || strings.ContainsRune(f.Path, 0) {
		return nil, errors.New("its path must be absolute")
	}

	mode, err := strconv.ParseUint(strings.TrimPrefix(cmp.Or(f.Permissions, "0644"), "0o"), 8, 12)
	if err != nil {
		return nil, fmt.Errorf("its permissions %.64q are not an octal mode such as 0644", f.Permissions)
	}

	content, err := f.decode(room)
	owner, group, _ := strings.Cut(f.Owner, ":")

	return &wire.ScriptFile{
		File: &wire.ManagedFile{Path: path.Clean(f.Path), Mode: uint32(mode), User: owner, Group: group, Content: content}, Append: f.Append,
	}, err
}

func (f file) decode(room int) ([]byte, error) {
	var (
		content io.Reader = strings.NewReader(f.Content)
		unpack  bool
		err     error
	)

	switch strings.ToLower(f.Encoding) {
	case "", "text/plain":
	case "gz", "gzip":
		unpack = true
	case "gz+b64", "gz+base64", "gzip+b64", "gzip+base64":
		unpack = true

		fallthrough
	case "b64", "base64":
		content = base64.NewDecoder(base64.StdEncoding, strings.NewReader(strings.Join(strings.Fields(f.Content), "")))
	default:
		return nil, fmt.Errorf("its encoding %.64q is not supported", f.Encoding)
	}

	if unpack {
		content, err = gzip.NewReader(content)
	}

	var decoded bytes.Buffer

	if err == nil {
		_, err = io.Copy(&decoded, io.LimitReader(content, int64(room)+1))
	}

	switch {
	case err != nil:
		return nil, fmt.Errorf("its content is not %s: %w", f.Encoding, err)
	case decoded.Len() > room:
		return nil, fmt.Errorf("with it, the files are larger than %d KiB", MaxBytes>>10)
	default:
		return decoded.Bytes(), nil
	}
}
