package images

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"

	securejoin "github.com/cyphar/filepath-securejoin"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/executable"
)

const iptablesProgram = "xtables-nft-multi"

// System is a Linux installation that lends iptables and shared libraries to images.
type System struct {
	// Root is "/" for this machine, or the folder of another root file system.
	Root string
	// Arch is the architecture of the images.
	Arch string
}

// CheckIPTables says what is wrong when the system has no iptables to lend.
func (s System) CheckIPTables() error {
	_, err := s.iptables()

	return err
}

// iptables gathers the nf_tables variant of iptables with its extensions and their libraries.
func (s System) iptables() (tree, error) {
	files := tree{}

	_, program, err := s.find(iptablesProgram, []string{"/usr/sbin", "/sbin", "/usr/bin"})
	if err != nil {
		return nil, fmt.Errorf("the kube-proxy and flannel images need iptables (Debian package: iptables): %w", err)
	}

	if err := s.addWithLibraries(files, path.Join("/usr/sbin", iptablesProgram), program); err != nil {
		return nil, fmt.Errorf("%s: %w", iptablesProgram, err)
	}

	for _, family := range []string{"iptables", "ip6tables"} {
		for _, suffix := range []string{"", "-save", "-restore"} {
			files[path.Join("/usr/sbin", family+suffix)] = entry{target: iptablesProgram}
		}
	}

	return files, s.addExtensions(files)
}

// addExtensions adds the libraries that iptables loads by name, in the folder where it expects them.
func (s System) addExtensions(files tree) error {
	for _, libraries := range s.libraryDirs() {
		dir := path.Join(libraries, "xtables")

		resolved, err := securejoin.SecureJoin(s.Root, dir)
		if err != nil {
			return err
		}

		extensions, err := os.ReadDir(resolved)
		if err != nil {
			continue
		}

		for _, extension := range extensions {
			name, content, err := s.find(extension.Name(), []string{dir})
			if err != nil {
				return err
			}

			if err := s.addWithLibraries(files, name, content); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}

		return nil
	}

	return errors.New("the extensions of iptables, in a folder named xtables, are missing (Debian package: iptables)")
}

// addWithLibraries adds an ELF file, its loader and every library that it needs, directly or not.
func (s System) addWithLibraries(files tree, name string, content []byte) error {
	if _, added := files[name]; added {
		return nil
	}

	files[name] = entry{content: content}

	parsed, err := executable.Parse(bytes.NewReader(content), s.Arch)
	if err != nil {
		return err
	}

	loader, err := parsed.Interpreter()
	if err != nil {
		return err
	}

	if loader != "" {
		if err := s.addLibrary(files, path.Base(loader), []string{path.Join("/", path.Dir(loader))}); err != nil {
			return err
		}
	}

	libraries, err := parsed.Libraries()
	if err != nil {
		return err
	}

	for _, library := range libraries {
		if err := s.addLibrary(files, library, s.libraryDirs()); err != nil {
			return err
		}
	}

	return nil
}

func (s System) addLibrary(files tree, library string, dirs []string) error {
	name, content, err := s.find(library, dirs)
	if err != nil {
		return fmt.Errorf("it is linked dynamically, and %w", err)
	}

	return s.addWithLibraries(files, name, content)
}

// find returns the path and content of the first file of this name that has the right architecture.
func (s System) find(name string, dirs []string) (string, []byte, error) {
	for _, dir := range dirs {
		// Absolute links inside another root file system must not lead to this machine's files.
		resolved, err := securejoin.SecureJoin(s.Root, path.Join(dir, name))
		if err != nil {
			return "", nil, err
		}

		content, err := os.ReadFile(resolved)
		if err != nil {
			continue
		}

		if _, err := executable.Parse(bytes.NewReader(content), s.Arch); err == nil {
			return path.Join(dir, name), content, nil
		}
	}

	return "", nil, fmt.Errorf("there is no %s for %s under %s", name, s.Arch, s.Root)
}

// libraryDirs lists where the loaders of the common distributions look.
func (s System) libraryDirs() []string {
	multiarch := "x86_64-linux-gnu"
	if s.Arch == bundle.ArchARM64 {
		multiarch = "aarch64-linux-gnu"
	}

	return []string{"/usr/lib/" + multiarch, "/lib/" + multiarch, "/usr/lib64", "/lib64", "/usr/lib", "/lib"}
}
