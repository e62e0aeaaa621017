package node

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"hostler.dev/hostler/internal/agent/etcddata"
	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

const parkedManifest = kubernetesFolder + "/etcd-during-rebuild.yaml"

// etcdCommand is the first word of the command in kubeadm's manifest.
var etcdCommand = regexp.MustCompile(`(?m)^( *- )etcd$`)

// Rebuild makes the host's member the only one of etcd. Everything on the host restarts, so that no cache outlives the old data.
//
// The manifest is away while the data is not whole: after a power cut, etcd would start an empty cluster.
func (n *Node) Rebuild(ctx context.Context, order journal.Rebuild) error {
	data := n.etcdData(order.ID)
	n.Log.Print("rebuilding etcd; its old data is kept in " + data.Aside())

	steps := []step{
		{"stopping Kubernetes", n.parkEtcd},
		{"keeping a copy of etcd's data", func(context.Context) error { return data.KeepCopy() }},
		{"making this the only member", func(ctx context.Context) error { return n.startEtcd(ctx, true) }},
		// With that flag, each later start would drop the members that have joined since.
		{"stopping Kubernetes", n.parkEtcd},
	}

	if order.Restore {
		steps = []step{
			{"fetching the snapshot", func(ctx context.Context) error { return n.stageSnapshot(ctx, data) }},
			{"stopping Kubernetes", n.parkEtcd},
			{"replacing etcd's data", func(context.Context) error { return data.Swap() }},
		}
	}

	return n.perform(ctx, append(steps, step{"starting Kubernetes", func(ctx context.Context) error {
		if err := n.startEtcd(ctx, false); err != nil {
			return err
		}

		return errors.Join(n.removeOwn(parkedManifest), n.flush())
	}})...)
}

func (n *Node) etcdData(id string) etcddata.Data {
	return etcddata.Data{Folder: n.Files.Path(etcdFolder), ID: id}
}

func (n *Node) stageSnapshot(ctx context.Context, data etcddata.Data) error {
	if data.Fetched() {
		return nil
	}

	return n.Cache.Stream(ctx, wire.RestorePath+data.ID, data.Stage)
}

func (n *Node) parkEtcd(ctx context.Context) error {
	if !n.Files.Exists(parkedManifest) {
		manifest := n.Files.Text(etcdManifest)
		if !etcdCommand.MatchString(manifest) {
			return fmt.Errorf("%s is missing, or is not as kubeadm writes it", etcdManifest)
		}

		if err := n.Files.Write(parkedManifest, []byte(manifest+"\n"), 0o600); err != nil {
			return err
		}
	}

	if err := n.stopContainers(ctx); err != nil {
		return err
	}

	return errors.Join(n.removeOwn(etcdManifest), n.flush())
}

func (n *Node) startEtcd(ctx context.Context, alone bool) error {
	manifest := n.Files.Text(parkedManifest) + "\n"
	if alone {
		manifest = etcdCommand.ReplaceAllString(manifest, "${0}\n${1}--force-new-cluster")
	}

	if err := n.Files.Write(etcdManifest, []byte(manifest), 0o600); err != nil {
		return err
	}

	if err := n.run(ctx, "systemctl", "start", containerdUnit, kubeletUnit); err != nil {
		return err
	}

	return n.awaitStart(ctx, n.checkAPI)
}
