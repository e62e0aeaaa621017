package node

import (
	"context"

	"hostler.dev/hostler/internal/agent/disk"
)

// Quarantine stops Kubernetes, now and for later boots. Of its files, only those with the join token go.
func (n *Node) Quarantine(ctx context.Context) error {
	claim := n.claim()
	n.Log.Print("quarantining claim " + claim.ID)

	// Before this is recorded, any unit by one of our names is someone else's.
	if claim.Changes.Runtime == nil {
		return nil
	}

	return n.perform(ctx, step{"disabling kubelet and containerd", n.disable}, step{"stopping containers", n.stopContainers})
}

// disable comes before the stop, so that the reboot which clears a stuck container starts nothing.
func (n *Node) disable(context.Context) error {
	for _, unit := range []string{kubeletUnit, containerdUnit} {
		if err := n.Files.Restore(disk.File{Location: n.location(wantedBy(unit))}); err != nil {
			return err
		}
	}

	if err := n.removeCredentials(); err != nil {
		return err
	}

	return n.flush()
}
