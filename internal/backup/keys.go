package backup

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hostler.dev/hostler/internal/bounded"
)

const (
	publicPrefix = "age1"
	secretPrefix = "AGE-SECRET-KEY-"
	maxKeyFile   = 1 << 20
)

// Keys are age's. Each secret one has its public one in Public too.
type Keys struct {
	Public []string
	Secret []age.Identity
}

// ReadKeys reads arguments that are each a public key, or a file of keys. No error repeats a key.
func ReadKeys(arguments ...string) (keys Keys, _ error) {
	for _, argument := range arguments {
		if strings.Contains(strings.ToUpper(argument), secretPrefix) {
			return Keys{}, errors.New("other users can read a command line, so put a secret key into a file and name that")
		}

		text, err := readText(argument)

		switch {
		case err == nil:
			err = keys.addLines(text)
		case strings.HasPrefix(argument, publicPrefix) && !strings.ContainsAny(argument, "./"):
			err = keys.add(strings.TrimSpace(argument))
		}

		if err != nil {
			return Keys{}, fmt.Errorf("--key %s: %w", argument, err)
		}
	}

	return keys, nil
}

// readText goes by a byte-order mark, since a redirection in PowerShell writes UTF-16.
func readText(path string) (string, error) {
	saved, err := bounded.ReadFile(path, maxKeyFile)
	if err != nil {
		return "", err
	}

	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)

	return string(text), err
}

func (k *Keys) addLines(text string) error {
	before := len(k.Public)

	for index, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")

		// The copy of a public key that age-keygen prints for people.
		if line = strings.Trim(strings.TrimPrefix(line, "Public key:"), "\ufeff \t\r"); line == "" {
			continue
		}

		if err := k.add(line); err != nil {
			return fmt.Errorf("line %d: %w", index+1, err)
		}
	}

	if len(k.Public) == before {
		return errors.New("it holds no key; make one with age-keygen")
	}

	return nil
}

func (k *Keys) add(key string) error {
	if identity, err := age.ParseX25519Identity(key); err == nil {
		k.Secret, key = append(k.Secret, identity), identity.Recipient().String()
	} else if identity, err := age.ParseHybridIdentity(key); err == nil {
		k.Secret, key = append(k.Secret, identity), identity.Recipient().String()
	} else if _, err := Recipients([]string{key}); err != nil {
		return errors.New("this is not a whole key of age-keygen's; SSH keys, plugins and passphrases are not supported")
	}

	k.Public = append(k.Public, key)

	return nil
}

// Recipients parses public keys.
func Recipients(public []string) ([]age.Recipient, error) {
	if len(public) == 0 {
		return nil, nil
	}

	recipients, err := age.ParseRecipients(strings.NewReader(strings.Join(public, "\n")))
	if err != nil {
		return nil, err
	}

	return recipients, checkRecipients(recipients)
}

// checkRecipients makes a header. Only that shows whether age takes the keys together, and whether Read would.
func checkRecipients(recipients []age.Recipient) error {
	var header bytes.Buffer

	_, err := age.Encrypt(&header, recipients...)
	if header.Len() > maxAgeHeaderBytes {
		return fmt.Errorf("%d keys take more than the limit of %d MiB in a backup; give fewer", len(recipients), maxAgeHeaderBytes>>20)
	}

	return err
}
