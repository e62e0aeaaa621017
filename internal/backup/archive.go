// Package backup reads and writes backups of the embedded management plane.
//
// A backup is the line "hostler-backup FORMAT", then one gzip stream with the Manifest as a line of JSON and etcd's snapshot,
// then the SHA-256 of all that. With recipients, age encrypts the whole.
package backup

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"filippo.io/age"

	"hostler.dev/hostler/internal/bounded"
)

// Format is the one that this build writes, and the latest that it reads.
const Format = 1

const (
	magic      = "hostler-backup "
	ageMagic   = "age-encryption.org/"
	bufferSize = 64 << 10

	// Both of these are held in memory before anything vouches for them. Real ones have a few KiB.
	maxManifestBytes  = 1 << 20
	maxAgeHeaderBytes = 1 << 20
)

// Manifest is all that a backup holds beside etcd's snapshot.
type Manifest struct {
	Taken time.Time `json:"taken"`
	// Build is the version of the hostler that took it.
	Build string `json:"build"`
	// Advertised is the URL that the agents dial.
	Advertised string `json:"advertised"`
	// Files are those of the server's folder that a start cannot make again, by name.
	Files map[string][]byte `json:"files"`
}

// Write writes a backup. It fails unless the snapshot ends in its hash, as a whole one of etcd's does.
func Write(to io.Writer, manifest Manifest, snapshot io.Reader, recipients []age.Recipient) error {
	if len(recipients) == 0 {
		return writePlain(to, manifest, snapshot)
	}

	if err := checkRecipients(recipients); err != nil {
		return err
	}

	sealed, err := age.Encrypt(to, recipients...)
	if err != nil {
		return err
	}

	if err := writePlain(sealed, manifest, snapshot); err != nil {
		return err
	}

	return sealed.Close()
}

func writePlain(to io.Writer, manifest Manifest, snapshot io.Reader) error {
	hash := sha256.New()
	hashed := bufio.NewWriterSize(io.MultiWriter(to, hash), bufferSize)

	if _, err := fmt.Fprintf(hashed, "%s%d\n", magic, Format); err != nil {
		return err
	}

	line, err := json.Marshal(manifest)
	if err != nil {
		return err
	}

	packed := gzip.NewWriter(hashed)
	if _, err := io.Copy(packed, &bounded.Reader{Source: bytes.NewReader(append(line, '\n')), Limit: maxManifestBytes}); err != nil {
		return fmt.Errorf("the backup's manifest: %w", err)
	}

	if _, err := io.Copy(io.Discard, newChecked(io.TeeReader(snapshot, packed), "etcd's snapshot")); err != nil {
		return err
	}

	if err := packed.Close(); err != nil {
		return err
	}

	if err := hashed.Flush(); err != nil {
		return err
	}

	_, err = to.Write(hash.Sum(nil))

	return err
}

// Read copies a backup's snapshot out. What was copied counts only if there is no error.
func Read(from io.Reader, identities []age.Identity, snapshot io.Writer) (Manifest, error) {
	plain, err := decrypt(bufio.NewReader(from), identities)
	if err != nil {
		return Manifest{}, err
	}

	header, err := readHeader(plain)
	if err != nil {
		return Manifest{}, err
	}

	checked := newChecked(plain, "it")
	checked.hash.Write(header)

	unpacked, err := gzip.NewReader(checked)
	if err != nil {
		return Manifest{}, damaged(err)
	}

	var manifest Manifest

	limited := &bounded.Reader{Source: blaming{unpacked}, Limit: maxManifestBytes}
	content := bufio.NewReader(limited)

	line, err := content.ReadBytes('\n')
	if errors.Is(err, bounded.Error(maxManifestBytes)) {
		return Manifest{}, damaged(fmt.Errorf("its manifest: %w", err))
	}

	if limited.Limit = math.MaxInt64; err == nil {
		_, err = io.Copy(snapshot, content)
	}

	if err == nil {
		err = json.Unmarshal(line, &manifest)
	}

	return manifest, err
}

func decrypt(from *bufio.Reader, identities []age.Identity) (*bufio.Reader, error) {
	if start, _ := from.Peek(len(ageMagic)); !bytes.Equal(start, []byte(ageMagic)) {
		// Anybody could have put this in the place of an encrypted one.
		if len(identities) > 0 && bytes.HasPrefix(start, []byte(magic)) {
			return nil, errors.New("it is not encrypted; if that is as it should be, leave --key out")
		}

		return from, nil
	}

	if len(identities) == 0 {
		return nil, errors.New("it is encrypted; name the file with its secret key in --key")
	}

	limited := &bounded.Reader{Source: from, Limit: maxAgeHeaderBytes}

	plain, err := age.Decrypt(limited, identities...)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, errors.New("it was encrypted for another key than the one given")
	} else if err != nil {
		return nil, damaged(err)
	}

	limited.Limit = math.MaxInt64

	return bufio.NewReader(plain), nil
}

func readHeader(from *bufio.Reader) ([]byte, error) {
	header, err := from.ReadSlice('\n')
	number, ours := strings.CutPrefix(strings.TrimSuffix(string(header), "\n"), magic)
	format, _ := strconv.Atoi(number)

	switch {
	case err != nil && !errors.Is(err, bufio.ErrBufferFull) && (ours || strings.HasPrefix(magic, string(header))):
		return nil, damaged(err)
	case !ours || format < 1:
		return nil, errors.New("it is not a backup of a Hostler server")
	case format > Format:
		return nil, fmt.Errorf("it has format %d, and this build reads up to %d; use a newer hostler", format, Format)
	default:
		return bytes.Clone(header), nil
	}
}
