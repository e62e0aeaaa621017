package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/x509"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/blakesmith/ar"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/sassoftware/go-rpmutils"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var both = []string{"amd64", "arm64"}

// standIn is the header of a program, and then its name.
func standIn(name, architecture string) string {
	header := elf.Header64{Machine: uint16(machines[architecture]), Version: uint32(elf.EV_CURRENT)}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")

	return string(must(binary.Append(nil, binary.LittleEndian, header))) + name
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}

	return value
}

func newRelease(t *testing.T) release {
	t.Helper()

	made := release{
		version: "v1.2.3", image: "localhost/hostler", programs: t.TempDir(), licence: "../../LICENSE", output: t.TempDir(),
		architectures: both, agents: both, formats: []string{"tarball", "deb", "rpm", "image"}, time: time.Unix(1_800_000_000, 0).UTC(),
	}

	for _, architecture := range both {
		for _, name := range []string{"hostler", "hostler-agent"} {
			require.NoError(t, os.WriteFile(made.program(name, architecture), []byte(standIn(name, architecture)), 0o600))
		}
	}

	return made
}

// written returns one file of a release in one format.
func written(t *testing.T, format, name string) io.Reader {
	t.Helper()

	made := newRelease(t)
	made.formats = []string{format}
	must(made.write())

	return bytes.NewReader(must(os.ReadFile(filepath.Join(made.output, name))))
}

// unpacked is a file, or a link with its target for content.
type unpacked struct {
	content     string
	mode, owner int
}

func untar(t *testing.T, source io.Reader) map[string]unpacked {
	t.Helper()

	found := map[string]unpacked{}

	for archive := tar.NewReader(source); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return found
		}

		require.NoError(t, err)
		found[filepath.Clean(header.Name)] = unpacked{header.Linkname + string(must(io.ReadAll(archive))), int(header.Mode), header.Uid}
	}
}

func assertPrograms(t *testing.T, found map[string]unpacked, folder, architecture string) {
	t.Helper()

	assert.Equal(t, unpacked{content: standIn("hostler", architecture), mode: 0o755}, found[folder+"/hostler"])

	for _, agent := range both {
		assert.Equal(t, unpacked{content: standIn("hostler-agent", agent), mode: 0o755}, found[folder+"/hostler-agent-linux-"+agent])
	}
}

func assertInstalls(t *testing.T, found map[string]unpacked, architecture string) {
	t.Helper()

	assertPrograms(t, found, "usr/lib/hostler", architecture)
	assert.Equal(t, "usr/lib/hostler/hostler", filepath.Join("usr/bin", found["usr/bin/hostler"].content))
}

func TestATarballHasTheServerWithBothAgentsBesideIt(t *testing.T) {
	for _, architecture := range both {
		folder := "hostler-v1.2.3-linux-" + architecture
		found := untar(t, must(gzip.NewReader(written(t, "tarball", folder+".tar.gz"))))

		assertPrograms(t, found, folder, architecture)
		assert.Contains(t, found[folder+"/completion/_hostler"].content, "#compdef hostler")
	}
}

func TestADebInstallsTheServiceAndKeepsItsSettings(t *testing.T) {
	archive, parts := ar.NewReader(written(t, "deb", "hostler_1.2.3_arm64.deb")), map[string]map[string]unpacked{}

	for range 3 {
		if name := must(archive.Next()).Name; strings.HasSuffix(name, ".tar.gz") {
			parts[name] = untar(t, must(gzip.NewReader(archive)))
		}
	}

	control, data := parts["control.tar.gz"], parts["data.tar.gz"]

	assertInstalls(t, data, "arm64")
	assert.Contains(t, data["usr/lib/systemd/system/hostler.service"].content, "ExecStart=/usr/bin/hostler server")
	assert.Contains(t, data["usr/share/bash-completion/completions/hostler"].content, "__start_hostler")
	assert.Contains(t, control["control"].content, "Architecture: arm64\n")
	assert.Contains(t, control["postinst"].content, "systemd-sysusers")
	assert.Equal(t, "/etc/default/hostler\n", control["conffiles"].content)
}

func TestAnRPMInstallsTheSame(t *testing.T) {
	read := must(rpmutils.ReadRpm(written(t, "rpm", "hostler-1.2.3-1.aarch64.rpm")))
	payload, found := must(read.PayloadReaderExtended()), map[string]unpacked{}

	for range must(read.Header.GetFiles()) {
		file := must(payload.Next())

		content := file.Linkname()
		if content == "" {
			content = string(must(io.ReadAll(payload)))
		}

		found[file.Name()[1:]] = unpacked{content: content, mode: file.Mode() & 0o7777}
	}

	assertInstalls(t, found, "arm64")
	assert.Contains(t, found, "usr/lib/systemd/system/hostler.service")
	assert.Equal(t, "localhost", must(read.Header.GetString(rpmutils.BUILDHOST)))
}

func TestTheImageRunsWithoutRootOnEachArchitecture(t *testing.T) {
	folder := t.TempDir()

	for name, file := range untar(t, written(t, "image", "hostler-v1.2.3.oci.tar")) {
		if file.content != "" {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(file.content), 0o644))
		}
	}

	index := must(layout.ImageIndexFromPath(folder))
	require.NoError(t, validate.Index(index))

	named := must(index.IndexManifest()).Manifests[0]
	assert.Equal(t, "localhost/hostler:v1.2.3", named.Annotations["io.containerd.image.name"])

	images := must(index.ImageIndex(named.Digest))

	for i, architecture := range both {
		manifest := must(images.IndexManifest()).Manifests[i]
		image := must(images.Image(manifest.Digest))
		config, found := must(image.ConfigFile()).Config, untar(t, mutate.Extract(image))

		assertInstalls(t, found, architecture)
		assert.Equal(t, "linux/"+architecture, manifest.Platform.String())
		assert.Equal(t, []string{"/usr/bin/hostler"}, config.Entrypoint)
		assert.Equal(t, "65532:65532", config.User)
		assert.Equal(t, unpacked{mode: 0o700, owner: 65532}, found["var/lib/hostler-server"])
		assert.Equal(t, unpacked{mode: 0o1777}, found["tmp"])
		assert.True(t, x509.NewCertPool().AppendCertsFromPEM([]byte(found["etc/ssl/certs/ca-certificates.crt"].content)))
	}
}

func TestTheSameProgramsGiveTheSameFilesWhoseChecksumsAreListed(t *testing.T) {
	first, second := newRelease(t), newRelease(t)

	for _, program := range must(filepath.Glob(filepath.Join(second.programs, "*"))) {
		require.NoError(t, errors.Join(os.Chtimes(program, time.Unix(1, 0), time.Unix(1, 0)), os.Chmod(program, 0o777)))
	}

	list := must(first.write())
	assert.Equal(t, list, must(second.write()))
	assert.Equal(t, list, string(must(os.ReadFile(filepath.Join(first.output, "SHA256SUMS")))))

	var actual string

	for _, path := range must(filepath.Glob(filepath.Join(first.output, "hostler*"))) {
		actual += fmt.Sprintf("%x  %s\n", sha256.Sum256(must(os.ReadFile(path))), filepath.Base(path))
	}

	assert.Equal(t, actual, list)
	assert.Equal(t, 7, strings.Count(list, "\n"))
}

func TestOneArchitectureNeedsNoProgramOfTheOther(t *testing.T) {
	made := newRelease(t)
	made.architectures, made.agents, made.formats = both[1:], both[1:], []string{"image"}

	require.NoError(t, errors.Join(os.Remove(made.program("hostler", "amd64")), os.Remove(made.program("hostler-agent", "amd64"))))
	assert.Regexp(t, `^\w{64}  hostler-v1.2.3.oci.tar\n$`, must(made.write()))
}

func TestTheChecksumsCoverWhatWasInTheFolderButNotThemselves(t *testing.T) {
	made := newRelease(t)
	made.formats = []string{"image"}

	require.NoError(t, os.WriteFile(filepath.Join(made.output, "notes.txt"), nil, 0o644))
	must(made.write())
	assert.Regexp(t, fmt.Sprintf(`^\w{64}  hostler-v1.2.3.oci.tar\n%x  notes.txt\n$`, sha256.Sum256(nil)), must(made.write()))
}

func TestAMistakeLeavesNoListOfChecksums(t *testing.T) {
	for complaint, spoil := range map[string]func(*release){
		"no such file": func(r *release) { require.NoError(t, os.Remove(r.program("hostler-agent", "arm64"))) },
		"is for EM_X86_64, and not for arm64": func(r *release) {
			require.NoError(t, os.WriteFile(r.program("hostler", "arm64"), []byte(standIn("hostler", "amd64")), 0o600))
		},
		"no release for riscv64":      func(r *release) { r.architectures = []string{"riscv64"} },
		"no such format":              func(r *release) { r.formats = []string{"tarball", "zip"} },
		"repository can only contain": func(r *release) { r.image = "My Image" },
		"takes a version":             func(r *release) { r.version = "../v1" },
	} {
		made := newRelease(t)
		spoil(&made)

		_, err := made.write()
		require.ErrorContains(t, err, complaint)
		assert.NoFileExists(t, filepath.Join(made.output, "SHA256SUMS"))
	}
}

func TestWhatGitDescribesBecomesAPackagesVersion(t *testing.T) {
	for described, want := range map[string]string{
		"v1.2.3":                       "1.2.3",
		"v1.2.3-dirty":                 "1.2.3+dirty",
		"v1.2.3-14-gabc1234":           "1.2.3+14.gabc1234",
		"v1.2.3-rc.1":                  "1.2.3~rc.1",
		"v1.2.3-rc.1-2-gabc1234-dirty": "1.2.3~rc.1+2.gabc1234.dirty",
		"1.2.3+site-4":                 "1.2.3+site.4",
		"abc1234-dirty":                "0.0.0+19700101000100.abc1234.dirty",
	} {
		assert.Equal(t, want, release{version: described, time: time.Unix(60, 0).UTC()}.packageVersion(), described)
	}
}
