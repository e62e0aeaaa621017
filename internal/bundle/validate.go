package bundle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// MaxBlobSize bounds one file or image. The largest real ones are a tenth of it.
const MaxBlobSize = 2 << 30

// maxFiles bounds the files of a manifest. With every reference CNI plugin there are about 25.
const maxFiles = 64

var (
	digestPattern   = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	fileNamePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,63}$`)
	refPattern      = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*(/[a-z0-9][a-z0-9._-]*)+:\w[\w.-]{0,127}$`)
)

// ParseManifest decodes and validates a manifest.
func ParseManifest(data []byte) (Manifest, error) {
	// The format is read alone first, since a newer one may have fields that this program does not know.
	var header struct {
		FormatVersion int `json:"formatVersion"`
	}

	if err := json.Unmarshal(data, &header); err != nil {
		return Manifest{}, fmt.Errorf("not a manifest: %w", err)
	}

	if err := checkFormat(header.FormatVersion); err != nil {
		return Manifest{}, err
	}

	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()

	var manifest Manifest
	if err := decoder.Decode(&manifest); err != nil {
		return Manifest{}, fmt.Errorf("not a manifest: %w", err)
	}

	if err := manifest.Validate(); err != nil {
		return Manifest{}, err
	}

	return manifest, nil
}

// Validate checks that the manifest is well formed and lists all that a node needs. It reads no content.
func (m Manifest) Validate() error {
	if err := checkFormat(m.FormatVersion); err != nil {
		return err
	}

	if !releasePattern.MatchString(m.Version) {
		return fmt.Errorf("%q is not a Kubernetes version of the form v1.36.3", m.Version)
	}

	if !slices.Contains([]string{SourceUpstream, SourceSource, SourceDirectory}, m.Source) {
		return fmt.Errorf("unknown source %q", m.Source)
	}

	if missing := m.Missing(); len(missing) > 0 {
		return fmt.Errorf("the bundle lacks %s", strings.Join(missing, ", "))
	}

	return errors.Join(ValidateArch(m.Arch), m.validateFiles(), m.validateImages())
}

// Missing names the programs, CNI plugins and components that a node needs and the manifest lacks.
func (m Manifest) Missing() []string {
	var missing []string

	for _, name := range slices.Concat(Programs(), RequiredCNIPlugins()) {
		if _, found := m.File(name); !found {
			missing = append(missing, name)
		}
	}

	for _, component := range Components() {
		if _, found := m.Image(component); !found {
			missing = append(missing, component)
		}
	}

	return missing
}

// KindOf returns the kind that a file of this name has.
func KindOf(name string) FileKind {
	if slices.Contains(Programs(), name) {
		return KindProgram
	}

	return KindCNIPlugin
}

func (m Manifest) validateFiles() error {
	if len(m.Files) > maxFiles {
		return fmt.Errorf("%d files are listed; the limit is %d", len(m.Files), maxFiles)
	}

	seen := map[string]bool{}

	for _, file := range m.Files {
		switch {
		case !fileNamePattern.MatchString(file.Name):
			return fmt.Errorf("%q is not a plain file name", file.Name)
		case seen[file.Name]:
			return fmt.Errorf("%s is listed twice", file.Name)
		case file.Kind != KindOf(file.Name):
			return fmt.Errorf("%s cannot be of kind %q", file.Name, file.Kind)
		}

		if err := validateBlob(file.Digest, file.Size); err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}

		seen[file.Name] = true
	}

	return nil
}

func (m Manifest) validateImages() error {
	seen := map[string]bool{}

	for _, image := range m.Images {
		switch {
		case !slices.Contains(Components(), image.Component):
			return fmt.Errorf("unknown component %q", image.Component)
		case seen[image.Component]:
			return fmt.Errorf("%s is listed twice", image.Component)
		case !refPattern.MatchString(image.Ref):
			return fmt.Errorf("%s: %q is not a full image name with a tag", image.Component, image.Ref)
		}

		if err := validateBlob(image.Digest, image.Size); err != nil {
			return fmt.Errorf("%s: %w", image.Component, err)
		}

		seen[image.Component] = true
	}

	return nil
}

func validateBlob(digest string, size int64) error {
	switch {
	case size <= 0:
		return errors.New("it is empty")
	case size > MaxBlobSize:
		return fmt.Errorf("it is larger than the limit of %d GiB", MaxBlobSize>>30)
	default:
		return validateDigest(digest)
	}
}

func validateDigest(digest string) error {
	if !digestPattern.MatchString(digest) {
		return fmt.Errorf("%w: %q", ErrBadDigest, digest)
	}

	return nil
}

func checkFormat(format int) error {
	switch {
	case format > FormatVersion:
		return fmt.Errorf("%w: it has format %d and this hostler reads up to %d; upgrade hostler",
			ErrNewerFormat, format, FormatVersion)
	case format < 1:
		return errors.New("it names no format version")
	default:
		return nil
	}
}
