// Package nofollow reads and changes files in folders that others may control.
//
// Every call walks from the root through descriptors and acts on the last one, so no link can redirect it, whenever
// it is planted. Paths are clean and absolute, as the host sees them.
package nofollow

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const folderMode = 0o755

// standardLinks are those that distributions ship, with the places that they may lead to. None leads back to itself.
var standardLinks = map[string][]string{
	"/bin": {"/usr/bin"}, "/sbin": {"/usr/sbin", "/usr/bin"}, "/usr/sbin": {"/usr/bin"},
	"/lib": {"/usr/lib"}, "/lib64": {"/usr/lib64", "/usr/lib"}, "/usr/lib64": {"/usr/lib"},
	"/var/run": {"/run"}, "/var/lock": {"/run/lock"},
	"/home": {"/var/home"}, "/root": {"/var/roothome"}, "/opt": {"/var/opt"}, "/srv": {"/var/srv"}, "/mnt": {"/var/mnt"},
	"/usr/local": {"/var/usrlocal"},
}

// Tree is the file tree of a host.
type Tree struct {
	// Root is the folder that holds the tree: "/" for the host that the process runs on.
	Root string
}

// LinkError is the refusal to pass through a symbolic link.
type LinkError struct {
	Path, Target string
}

// Error names the link and where it leads.
func (e *LinkError) Error() string {
	return fmt.Sprintf("%s is a symbolic link to %q, which Hostler does not follow: use the real path, or remove the link", e.Path, e.Target)
}

// position is how far a walk has come.
type position struct {
	descriptor int
	// location is the path of the open folder, and rest the names below it that do not exist.
	location string
	rest     []string
}

// walk opens as much of the way to a folder as exists. The caller closes the descriptor.
func (t Tree) walk(folder string) (position, error) {
	root, err := unix.Open(t.Root, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return position{}, err
	}

	at := position{descriptor: root, location: "/", rest: strings.FieldsFunc(folder, func(r rune) bool { return r == '/' })}

	for len(at.rest) > 0 {
		err := at.descend()
		if errors.Is(err, unix.ENOENT) {
			break
		}

		if err == nil {
			continue
		}

		target, err := at.detour(err)
		at.close()

		if err != nil {
			return position{}, err
		}

		return t.walk(filepath.Join(target, filepath.Join(at.rest[1:]...)))
	}

	return at, nil
}

func (p *position) descend() error {
	next, err := unix.Openat(p.descriptor, p.rest[0], unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}

	p.close()
	p.descriptor, p.location, p.rest = next, filepath.Join(p.location, p.rest[0]), p.rest[1:]

	return nil
}

// detour returns where the next name leads if it is a standard link, and else why it cannot be entered.
func (p *position) detour(cause error) (string, error) {
	path := filepath.Join(p.location, p.rest[0])

	entry, err := lookAt(p.descriptor, p.rest[0])
	if err != nil || entry.Kind != Link {
		return "", fmt.Errorf("%s: %w", path, cause)
	}

	target := filepath.Clean(entry.Target)
	if !filepath.IsAbs(target) {
		target = filepath.Join(p.location, target)
	}

	if entry.User != 0 || !slices.Contains(standardLinks[path], target) {
		return "", &LinkError{Path: path, Target: entry.Target}
	}

	return target, nil
}

func (p *position) close() {
	_ = unix.Close(p.descriptor) // It was only read.
}

// inParent calls act with the folder that holds path, and the name in it.
func (t Tree) inParent(path string, act func(folder int, name string) error) error {
	at, err := t.walk(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer at.close()

	if len(at.rest) > 0 {
		return unix.ENOENT
	}

	return act(at.descriptor, filepath.Base(path))
}

// inNewParent is inParent, and makes the folders that are missing.
func (t Tree) inNewParent(path string, act func(folder int, name string) error) error {
	at, err := t.walk(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer at.close()

	for len(at.rest) > 0 {
		if err := unix.Mkdirat(at.descriptor, at.rest[0], folderMode); err != nil && !errors.Is(err, unix.EEXIST) {
			return err
		}

		if err := flush(at.descriptor); err != nil {
			return err
		}

		if err := at.descend(); err != nil {
			return err
		}
	}

	return act(at.descriptor, filepath.Base(path))
}

// Missing returns the folders that would have to be made for path, with the standard links resolved.
func (t Tree) Missing(path string) ([]string, error) {
	at, err := t.walk(filepath.Dir(path))
	if err != nil {
		return nil, failure("write", path, err)
	}
	defer at.close()

	var missing []string

	for _, name := range at.rest {
		at.location = filepath.Join(at.location, name)
		missing = append(missing, at.location)
	}

	return missing, nil
}

func failure(verb, path string, err error) error {
	if err == nil {
		return nil
	}

	return fmt.Errorf("cannot %s %s: %w", verb, path, err)
}

func absent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR)
}
