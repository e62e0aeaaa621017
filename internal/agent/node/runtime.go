package node

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/agent/journal"
)

// vxlanOverhead is what flannel adds to each packet.
const vxlanOverhead = 50

var (
	//go:embed templates
	templateFiles embed.FS
	// templates are named like the files that they become.
	templates = template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.Quote}).
			ParseFS(templateFiles, "templates/*"))
)

// runtimeSettings fills the templates.
type runtimeSettings struct {
	SandboxImage   string
	CanRaiseLimits bool
	Flannel        bool
	ControlPlane   bool
	NetworkFolder  string
	PodMTU         int
}

func (n *Node) startRuntime(ctx context.Context) error {
	if err := n.discardStaleRuntime(ctx); err != nil {
		return err
	}

	return n.restartRuntime(ctx)
}

// restartRuntime writes the units and containerd's settings first. Containers go on running.
func (n *Node) restartRuntime(ctx context.Context) error {
	files := []string{
		containerdConfig,
		filepath.Join(unitFolder, containerdUnit),
		filepath.Join(unitFolder, kubeletUnit),
		filepath.Join(unitFolder, kubeletUnit+".d/10-kubeadm.conf"),
	}
	if n.claim().Install.Flannel {
		files = append(files, networkTemplate)
	}

	links := []string{wantedBy(containerdUnit), wantedBy(kubeletUnit)}

	planned := intent{files: slices.Concat(files, links), folders: runtimeFolders}
	if err := n.record(planned); err != nil {
		return err
	}

	if err := n.recordRuntime(); err != nil {
		return err
	}

	if err := n.render(files); err != nil {
		return err
	}

	// These links are all that `systemctl enable` makes, and as files they are undone like any other.
	for _, unit := range []string{containerdUnit, kubeletUnit} {
		if err := n.Files.Symlink(n.location(wantedBy(unit)), filepath.Join(unitFolder, unit)); err != nil {
			return err
		}
	}

	if err := n.run(ctx, "systemctl", "daemon-reload"); err != nil {
		return err
	}

	if err := n.run(ctx, "systemctl", "restart", containerdUnit); err != nil {
		return n.withUnitLog(ctx, err, containerdUnit)
	}

	return nil
}

// discardStaleRuntime drops images that an earlier boot imported: containerd would trust layers that a power cut tore.
func (n *Node) discardStaleRuntime(ctx context.Context) error {
	if runtime := n.claim().Changes.Runtime; runtime == nil || runtime.Boot == n.Inspector.BootID() {
		return nil
	}

	if err := n.stopContainers(ctx); err != nil {
		return err
	}

	if err := n.unmount(ctx); err != nil {
		return err
	}

	return n.clear(containerdRoot, containerdState)
}

func (n *Node) recordRuntime() error {
	mounts, err := n.System.Mounts()
	if err != nil {
		return err
	}

	original := &journal.Runtime{}

	for _, folder := range []string{containerdRoot, containerdState, kubeletFolder} {
		location, err := n.Files.Resolve(folder)
		if err != nil {
			return err
		}

		for _, mount := range mounts {
			if disk.Within(mount.Point, location) {
				original.Mounts = append(original.Mounts, mount.Point)
			}
		}
	}

	return n.change(func(changes *journal.Changes) {
		if changes.Runtime == nil {
			changes.Runtime = original
		}

		changes.Runtime.Boot = n.Inspector.BootID()
	})
}

func (n *Node) render(files []string) error {
	claim := n.claim()

	link, found := n.Inspector.NodeLink(claim.Install.NodeAddress)
	if !found {
		return errors.New(strings.TrimSpace("the host has lost its address " + claim.Install.NodeAddress))
	}

	settings := runtimeSettings{
		SandboxImage:   claim.Install.SandboxImage,
		CanRaiseLimits: n.Inspector.CanRaiseLimits(),
		Flannel:        claim.Install.Flannel,
		ControlPlane:   claim.ControlPlane,
		NetworkFolder:  networkFolder,
		PodMTU:         link.MTU - vxlanOverhead,
	}

	// containerd ignores its template if it finds any network, such as Podman's.
	if folder, _ := claim.Changes.Folder(networkFolder); settings.Flannel && slices.ContainsFunc(folder.Entries, isNetwork) {
		settings.NetworkFolder = spareNetworkFolder
	}

	for _, path := range files {
		var content bytes.Buffer
		if err := templates.ExecuteTemplate(&content, filepath.Base(path), settings); err != nil {
			return err
		}

		if err := n.Files.Write(n.location(path), content.Bytes(), 0o644); err != nil {
			return err
		}
	}

	return nil
}

// withUnitLog puts the end of a unit's own log into ours, where it explains cause.
func (n *Node) withUnitLog(ctx context.Context, cause error, unit string) error {
	if ctx.Err() == nil {
		// The cause matters more than a host that keeps no log.
		_ = n.run(ctx, "journalctl", "--unit", unit, "--lines", "20", "--output", "cat", "--no-pager")
	}

	return cause
}

func wantedBy(unit string) string {
	return filepath.Join(unitFolder, "multi-user.target.wants", unit)
}

func isNetwork(path string) bool {
	return slices.Contains([]string{".conf", ".conflist", ".json"}, filepath.Ext(path))
}
