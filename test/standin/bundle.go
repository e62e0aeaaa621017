package standin

import (
	"encoding/json"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/bundle"
)

// Bundle is a manifest, with the content of its parts.
type Bundle struct {
	Manifest bundle.Manifest
	// ManifestSize is what that is padded to in the file.
	ManifestSize int64

	blobs map[string]Content
}

// NewBundle returns the smallest that is complete.
func NewBundle() *Bundle {
	made := &Bundle{
		Manifest: bundle.Manifest{FormatVersion: bundle.FormatVersion, Version: Version, Arch: bundle.ArchAMD64, Source: bundle.SourceDirectory},
		blobs:    map[string]Content{},
	}

	for _, part := range bundle.Parts() {
		if bundle.IsComponent(part) {
			made.PutImage(ImageOf(part, Program(0)))
		} else {
			made.PutFile(part, Program(0))
		}
	}

	return made
}

// PutFile adds a program or a plugin, or replaces it.
func (b *Bundle) PutFile(name string, content Content) {
	others := slices.DeleteFunc(b.Manifest.Files, func(file bundle.File) bool { return file.Name == name })
	b.Manifest.Files = append(others,
		bundle.File{Name: name, Kind: bundle.KindOf(name), Version: versionOf(name), Digest: b.keep(content), Size: content.Size})
}

// PutImage replaces that of its component.
func (b *Bundle) PutImage(image Image) {
	content := image.Archive()
	others := slices.DeleteFunc(b.Manifest.Images, func(other bundle.Image) bool { return other.Component == image.Component })
	b.Manifest.Images = append(others, bundle.Image{Component: image.Component, Ref: image.Ref(), Digest: b.keep(content), Size: content.Size})
}

func (b *Bundle) keep(content Content) (digest string) {
	digest = content.Digest()
	b.blobs[digest] = content

	return digest
}

// File returns the bundle's file, without compression.
func (b *Bundle) File() Content {
	manifest, _ := json.Marshal(b.Manifest) // It has only texts and numbers.
	entries := []Entry{{Name: "manifest.json", Content: Of(manifest).Padded(b.ManifestSize, ' ')}}

	for _, blob := range b.Manifest.Blobs() {
		if content, kept := b.blobs[blob.Digest]; kept {
			entries = append(entries, Entry{Name: "blobs/" + strings.Replace(blob.Digest, ":", "/", 1), Content: content})
		}
	}

	return Tar(entries...)
}
