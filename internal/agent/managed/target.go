package managed

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/nofollow"
	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

const maxMode = 0o7777

var moduleName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*$`)

// target is a revision in this host's terms.
type target struct {
	files    []file
	keys     []keyBlock
	settings []setting
	modules  []string
	units    []*wire.Unit
}

type file struct {
	path    string
	content []byte
	access  nofollow.Access
}

// targetOf finds all that is wrong with a revision itself, before anything is changed.
func (h *Host) targetOf(ctx context.Context, revision *wire.Revision) (target, error) {
	var wanted target

	for _, item := range revision.GetItems() {
		if err := h.add(ctx, &wanted, item); err != nil {
			return target{}, fmt.Errorf("%s: %w", configplan.Key(item), err)
		}
	}

	for _, block := range wanted.keys {
		if wanted.hasFile(block.path) {
			return target{}, fmt.Errorf("%s is both a managed file and the place of the SSH keys of %s: keep one", block.path, block.user)
		}
	}

	return wanted, nil
}

func (h *Host) add(ctx context.Context, wanted *target, item *wire.Item) error {
	switch kind := item.GetKind().(type) {
	case *wire.Item_File:
		access, err := h.accessOf(ctx, kind.File)
		wanted.files = append(wanted.files, file{path: kind.File.GetPath(), content: kind.File.GetContent(), access: access})

		return errors.Join(h.checkPath(kind.File.GetPath()), err)
	case *wire.Item_AuthorizedKeys:
		block, err := h.blockOf(ctx, kind.AuthorizedKeys)
		wanted.keys = append(wanted.keys, block)

		return err
	case *wire.Item_Sysctl:
		wanted.settings = append(wanted.settings, settingOf(kind.Sysctl))

		return checkClean(sysctlFolder + kind.Sysctl.GetPath())
	case *wire.Item_Module:
		if wanted.modules = append(wanted.modules, kind.Module.GetName()); !moduleName.MatchString(kind.Module.GetName()) {
			return errors.New("that is not the name of a module")
		}

		return nil
	case *wire.Item_Unit:
		wanted.units = append(wanted.units, kind.Unit)

		return checkUnitName(kind.Unit.GetName())
	default:
		return errors.New("this agent does not know a part of the revision: install a newer hostler-agent")
	}
}

func (h *Host) checkPath(path string) error {
	if err := checkClean(path); err != nil {
		return err
	}

	own, err := h.Disk.Resolve(state.Path)
	if err == nil && (disk.Within(path, state.Path) || disk.Within(path, own)) {
		return fmt.Errorf("%s is the agent's own folder", state.Path)
	}

	return err
}

func checkClean(path string) error {
	if !filepath.IsAbs(path) || path != filepath.Clean(path) || path == "/" || strings.ContainsRune(path, 0) {
		return fmt.Errorf("%q is not a plain, absolute path", path)
	}

	return nil
}

func (t target) hasFile(path string) bool {
	return slices.ContainsFunc(t.files, func(wanted file) bool { return wanted.path == path })
}

// paths lists all that is written.
func (t target) paths() (paths []string) {
	for _, wanted := range t.files {
		paths = append(paths, wanted.path)
	}

	for _, block := range t.keys {
		paths = append(paths, block.path)
	}

	return paths
}

func (t target) unit(name string) *wire.Unit {
	unit, _ := find(t.units, func(unit *wire.Unit) bool { return unit.GetName() == name })

	return unit
}
