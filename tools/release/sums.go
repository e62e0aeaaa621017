package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

const sumsName = "SHA256SUMS"

// writeSums lists every file of a folder, whoever put it there, as sha256sum does.
func writeSums(folder string) (list string, err error) {
	entries, err := filesIn(folder)
	if err != nil {
		return "", err
	}

	for _, entry := range entries {
		file, err := os.Open(entry.source)
		if err != nil {
			return "", err
		}

		hash := sha256.New()

		_, err = io.Copy(hash, file)
		if err = errors.Join(err, file.Close()); err != nil {
			return "", err
		}

		list += fmt.Sprintf("%x  %s\n", hash.Sum(nil), entry.path)
	}

	return list, os.WriteFile(filepath.Join(folder, sumsName), []byte(list), 0o644)
}
