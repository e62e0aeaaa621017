package agent_test

import "hostler.dev/hostler/internal/agent/nofollow"

// mortalTree makes each change of a managed file an effect.
type mortalTree struct {
	nofollow.Tree

	machine *machine
}

func (t mortalTree) Stage(path string, content []byte, access nofollow.Access) error {
	return t.machine.effect("stage "+path, func() error { return t.Tree.Stage(path, content, access) })
}

func (t mortalTree) Commit(path string) error {
	return t.machine.effect("commit "+path, func() error { return t.Tree.Commit(path) })
}

// Discard is no step of its own, but the dead leave their drafts.
func (t mortalTree) Discard(path string) error {
	if t.machine.dead {
		return errDead
	}

	return t.Tree.Discard(path)
}

func (t mortalTree) Copy(source, target string) error {
	return t.machine.effect("copy to "+target, func() error { return t.Tree.Copy(source, target) })
}

func (t mortalTree) Remove(path string) error {
	return t.machine.effect("remove "+path, func() error { return t.Tree.Remove(path) })
}

func (t mortalTree) MakeFolder(path string, access nofollow.Access) error {
	return t.machine.effect("make "+path, func() error { return t.Tree.MakeFolder(path, access) })
}

func (t mortalTree) RemoveFolder(path string) (gone bool) {
	_ = t.machine.effect("remove "+path, func() error {
		gone = t.Tree.RemoveFolder(path)

		return nil
	})

	return gone
}
