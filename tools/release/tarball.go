package main

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
)

func (r release) writeTarball(architecture string) error {
	folder := "hostler-" + r.version + "-linux-" + architecture
	entries := append(r.programsIn(folder, architecture), entry{path: folder + "/LICENSE", source: r.licence, mode: 0o644})

	for _, name := range []string{"hostler.bash", "_hostler", "hostler.fish"} {
		entries = append(entries, entry{path: folder + "/completion/" + name, source: r.staged(name), mode: 0o644})
	}

	return r.create(folder+".tar.gz", func(out io.Writer) error { return r.writeCompressed(out, entries) })
}

func (r release) writeCompressed(out io.Writer, entries []entry) error {
	compressor := gzip.NewWriter(out)

	return errors.Join(r.writeTar(compressor, entries), compressor.Close())
}

// writeTar takes nothing from a source but its content.
func (r release) writeTar(out io.Writer, entries []entry) error {
	archive := tar.NewWriter(out)

	for _, entry := range withFolders(entries) {
		if err := r.add(archive, entry); err != nil {
			return err
		}
	}

	return archive.Close()
}

func (r release) add(archive *tar.Writer, entry entry) error {
	header := &tar.Header{Name: entry.path, Linkname: entry.target, Mode: int64(entry.mode), Uid: entry.owner, Gid: entry.owner, ModTime: r.time}

	switch {
	case entry.target != "":
		header.Typeflag = tar.TypeSymlink

		return archive.WriteHeader(header)
	case entry.source == "":
		header.Typeflag, header.Name = tar.TypeDir, entry.path+"/"

		return archive.WriteHeader(header)
	}

	source, err := os.Open(entry.source)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()

	info, err := source.Stat()
	if err != nil {
		return err
	}

	header.Size = info.Size()
	if err = archive.WriteHeader(header); err == nil {
		_, err = io.Copy(archive, source)
	}

	return err
}

// withFolders adds the folders that lead to the entries, and sorts them all.
func withFolders(entries []entry) []entry {
	all := slices.Clone(entries)

	for _, given := range entries {
		for folder := path.Dir(given.path); folder != "."; folder = path.Dir(folder) {
			all = append(all, entry{path: folder, mode: 0o755})
		}
	}

	// A folder that was given comes before one that was added, and so stays.
	slices.SortStableFunc(all, func(a, b entry) int { return strings.Compare(a.path, b.path) })

	return slices.CompactFunc(all, func(a, b entry) bool { return a.path == b.path })
}
