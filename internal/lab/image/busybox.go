package image

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"hostler.dev/hostler/internal/lab/network"
)

// BusyboxName is the image that every lab has.
const BusyboxName = network.Domain + "/busybox"

type entry struct {
	header  tar.Header
	content []byte
}

// Busybox makes an image from a statically linked busybox.
func Busybox(ctx context.Context, program string) (Named, error) {
	entries, err := busyboxEntries(ctx, program)
	if err != nil {
		return Named{}, err
	}

	layer, err := newLayer(entries)
	if err != nil {
		return Named{}, err
	}

	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Cmd: []string{"sh"}, Env: []string{"PATH=/bin"}},
	})
	if err != nil {
		return Named{}, err
	}

	image, err = mutate.AppendLayers(image, layer)

	return Named{Name: BusyboxName, Image: image}, err
}

func busyboxEntries(ctx context.Context, program string) ([]entry, error) {
	binary, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}

	applets, err := exec.CommandContext(ctx, program, "--list").Output()
	if err != nil {
		return nil, fmt.Errorf("listing busybox's applets: %w", err)
	}

	entries := []entry{
		directory("bin/", 0o755),
		directory("etc/", 0o755),
		directory("root/", 0o700),
		directory("tmp/", 0o1777),
		regular("bin/busybox", 0o755, binary),
		regular("etc/passwd", 0o644, []byte("root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")),
		regular("etc/group", 0o644, []byte("root:x:0:\nnobody:x:65534:\n")),
	}

	for _, applet := range strings.Fields(string(applets)) {
		if applet != "busybox" {
			link := tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox", Mode: 0o777}
			entries = append(entries, entry{header: link})
		}
	}

	return entries, nil
}

func directory(name string, mode int64) entry {
	return entry{header: tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: mode}}
}

func regular(name string, mode int64, content []byte) entry {
	return entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode, Size: int64(len(content))}, content}
}

func newLayer(entries []entry) (v1.Layer, error) {
	var archive bytes.Buffer

	writer := tar.NewWriter(&archive)

	for _, entry := range entries {
		if err := writer.WriteHeader(&entry.header); err != nil {
			return nil, err
		}

		if _, err := writer.Write(entry.content); err != nil {
			return nil, err
		}
	}

	if err := writer.Close(); err != nil {
		return nil, err
	}

	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }

	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}
