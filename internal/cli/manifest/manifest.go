// Package manifest reads files of Kubernetes objects as kubectl does, and knows the line of each field.
package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	kubernetesyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// MaxBytes bounds all input together, with its aliases written out.
const MaxBytes = 4 << 20

// Reader gathers the objects of several files.
type Reader struct {
	Stdin   io.Reader
	Objects []Object

	bytes int
}

// Read takes a file, the manifests directly in a folder, or - for standard input.
func (r *Reader) Read(name string) error {
	if name == "-" {
		return r.readStream("standard input", r.Stdin)
	}

	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return r.readFile(name)
	}

	entries, err := os.ReadDir(name)
	if err != nil {
		return err
	}

	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool {
		return entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name()))
	})
	if len(entries) == 0 {
		return fmt.Errorf("the folder %s has no file that ends in .yaml, .yml or .json", name)
	}

	for _, entry := range entries {
		if err := r.readFile(filepath.Join(name, entry.Name())); err != nil {
			return err
		}
	}

	return nil
}

func (r *Reader) readFile(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}

	return errors.Join(r.readStream(name, file), file.Close())
}

func (r *Reader) readStream(name string, stream io.Reader) error {
	saved, err := io.ReadAll(io.LimitReader(stream, int64(MaxBytes-r.bytes+1)))
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}

	if r.bytes += len(saved); r.bytes > MaxBytes {
		return fmt.Errorf("%s: the input has more than %d MiB; give fewer files at a time", name, MaxBytes>>20)
	}

	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}

	if err := checkText(name, text); err != nil {
		return err
	}

	documents := kubernetesyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))

	for start := (place{file: name}); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}

		objects, err := r.parse(document, start)
		if err != nil {
			return err
		}

		// The reader drops the separator that ends a document.
		r.Objects, start.offset = append(r.Objects, objects...), start.offset+bytes.Count(document, []byte("\n"))+1
	}
}

// checkText names the line of faults for which the libraries name none.
func checkText(name string, text []byte) error {
	number := 0

	for line := range strings.Lines(string(text)) {
		number++

		rest, separates := strings.CutPrefix(line, "---")

		switch rest = strings.TrimSpace(rest); {
		case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
			return fmt.Errorf("%s, line %d: this is not UTF-8, and kubectl would not send it as it is; save the file as UTF-8", name, number)
		case strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) }):
			return fmt.Errorf("%s, line %d: YAML allows no control character; remove it, or give the content in base64", name, number)
		case separates && rest != "" && rest[0] != '#':
			return fmt.Errorf("%s, line %d: only a comment may follow ---; move the rest to the next line", name, number)
		}
	}

	return nil
}
