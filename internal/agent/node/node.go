// Package node makes a host a Kubernetes node, and makes it what it was again.
//
// Every change is preceded by a journal write that holds its original, and only the first original is kept.
// Every action can be repeated from its start, which is all that recovery from a crash consists of.
package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"path/filepath"
	"time"

	"hostler.dev/hostler/internal/agent/cache"
	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/firewall"
	"hostler.dev/hostler/internal/agent/inspect"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/agent/system"
	"hostler.dev/hostler/internal/agent/worklog"
)

// commandTimeout bounds every command. It is longer than all of kubeadm's own default waits together.
const commandTimeout = 15 * time.Minute

// Files is a host's file tree, as disk.Disk describes it.
type Files interface {
	Path(name string) string
	Exists(name string) bool
	Text(name string) string
	List(name string) []string
	Resolve(name string) (string, error)
	Missing(name string) []string
	Survey(name string) (disk.Folder, error)

	Save(name, backups string) (disk.File, error)
	Write(name string, content []byte, mode fs.FileMode) error
	Symlink(name, target string) error
	Place(name, source string) error
	Set(name, value string) error
	Restore(file disk.File) error
	Clear(folder disk.Folder) error
	RemoveEmpty(location string) error
	Sync(names ...string) error
}

// System is a host's kernel, as system.Linux describes it.
type System interface {
	inspect.Network

	Mounts() ([]system.Mount, error)
	SurveyFirewall() (firewall.Baseline, error)

	Run(ctx context.Context, output io.Writer, program string, arguments ...string) error
	RemoveCgroups(ctx context.Context, names ...string) error
	Unmount(point string) error
	RemoveLinks(names ...string) error
	CleanFirewall(baseline firewall.Baseline) error
}

// Node works on the claim that the journal holds.
type Node struct {
	Journal   *journal.Store
	Files     Files
	System    System
	Inspector inspect.Inspector
	Cache     *cache.Cache
	Log       *worklog.Log
	// APIReady reports whether the host's own API server passes /readyz.
	APIReady func(ctx context.Context) bool
	// KubeletHealthy returns why the kubelet or containerd is not.
	KubeletHealthy func(ctx context.Context) error
	// CheckVacant returns why the address is not free to be used on the host's network.
	CheckVacant func(ctx context.Context, address netip.Addr) error
}

// step is one part of an action, named for people.
type step struct {
	name string
	run  func(ctx context.Context) error
}

func (n *Node) perform(ctx context.Context, steps ...step) error {
	for _, step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}

		n.Log.Begin(step.name)

		if err := step.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
	}

	return nil
}

// run logs a command with its output. Its error ends with the last lines of that.
func (n *Node) run(ctx context.Context, program string, arguments ...string) error {
	_, err := n.ask(ctx, program, arguments...)

	return err
}

// ask is run, and returns those lines also after a success.
func (n *Node) ask(ctx context.Context, program string, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()

	output := n.Log.Command(append([]string{program}, arguments...)...)
	err := n.System.Run(ctx, output, program, arguments...)
	tail := output.Finish()

	if err == nil {
		return tail, nil
	}

	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("not done after %s", commandTimeout)
	}

	if tail != "" {
		tail = "\n" + tail
	}

	return "", fmt.Errorf("%s: %w%s", filepath.Base(program), err, tail)
}

// stop stops a unit, which need not exist.
func (n *Node) stop(ctx context.Context, unit string) error {
	if err := n.run(ctx, "systemctl", "stop", unit); !system.UnitMissing(err) {
		return err
	}

	return nil
}

func (n *Node) claim() *journal.Claim {
	return n.Journal.Read().Claim
}
