package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"filippo.io/age"

	"hostler.dev/hostler/internal/backup"
	"hostler.dev/hostler/internal/vault"
)

func backupLimits(at site) []limit {
	restore := func(open func() io.Reader, keys ...age.Identity) trial {
		return func() error {
			_, err := backup.Read(open(), keys, io.Discard)

			return err
		}
	}
	readKeys := func(path string) trial {
		return func() error {
			_, err := backup.ReadKeys(path)

			return err
		}
	}

	return []limit{
		{
			name: "backup: manifest", size: mebibyte, refusal: "1 MiB",
			input: func(size int) trial {
				file := backupWith(size)

				return restore(func() io.Reader { return bytes.NewReader(file) })
			},
			far: func() trial {
				return restore(func() io.Reader {
					return endless("hostler-backup 1\n", string(gzipped(strings.NewReader(letters(mebibyte)))))
				})
			},
		},
		{
			name: "backup: encryption's header", size: mebibyte, refusal: "1 MiB",
			input: func(size int) trial {
				key := must(age.GenerateX25519Identity())
				file := sealedWith(size, key.Recipient())

				return restore(func() io.Reader { return bytes.NewReader(file) }, key)
			},
			far: func() trial {
				return restore(func() io.Reader { return endless("age-encryption.org/v1\n", "-> a\n\n") }, must(age.GenerateX25519Identity()))
			},
		},
		{
			name: "backup: a file of keys", size: mebibyte, refusal: "1 MiB", far: func() trial { return readKeys("/dev/zero") },
			input: func(size int) trial {
				return readKeys(at.file(fill(size, "", must(age.GenerateX25519Identity()).String()+" # "+letters(1000)+"\n", "")))
			},
		},
		{name: "snapshot, large", size: 16 * gibibyte, refusal: "larger than 16 GiB", input: at.snapshot},
	}
}

func (s site) file(content string) string {
	path := filepath.Join(s.Scratch, "input")
	check(os.WriteFile(path, []byte(content), 0o600))

	return path
}

// backupWith returns one whose manifest has the size, with its line end.
func backupWith(size int) []byte {
	empty := must(json.Marshal(backup.Manifest{}))
	manifest := must(json.Marshal(backup.Manifest{Build: letters(size - len(empty) - 1)}))
	file := append([]byte("hostler-backup 1\n"), gzipped(bytes.NewReader(append(manifest, '\n')))...)
	sum := sha256.Sum256(file)

	return append(file, sum[:]...)
}

// ballast is a recipient that only takes room in the header.
type ballast int

func (b ballast) Wrap([]byte) ([]*age.Stanza, error) {
	return []*age.Stanza{{Type: letters(int(b))}}, nil
}

// sealedWith returns an encrypted backup in which the content begins after the size.
func sealedWith(size int, recipient age.Recipient) []byte {
	var sample, file bytes.Buffer

	recipients := append(slices.Repeat([]age.Recipient{ballast(90)}, size/100), recipient)
	must(age.Encrypt(&sample, recipients...))

	recipients[0] = ballast(90 + size - sample.Len())
	sealed := must(age.Encrypt(&file, recipients...))

	if file.Len() != size {
		panic(fmt.Sprintf("the header has %d bytes", file.Len()))
	}

	must(sealed.Write(backupWith(kibibyte)))
	check(sealed.Close())

	return file.Bytes()
}

// snapshot sends one in as the gateway and a restore do. The file is emptied on the way, so that it takes no disk.
func (s site) snapshot(size int) trial {
	return func() error {
		intake := must((&vault.Vault{Folder: s.Scratch}).Receive())
		defer intake.Close()

		path, piece := must(filepath.Glob(filepath.Join(s.Scratch, "*", "*")))[0], make([]byte, 128*kibibyte)

		for sent := 0; sent < size; sent += len(piece) {
			if _, err := intake.Write(piece[:min(len(piece), size-sent)]); err != nil {
				return err
			}

			if sent%(8*mebibyte) == 0 {
				check(os.Truncate(path, 1))
			}
		}

		return nil
	}
}
