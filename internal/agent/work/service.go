package work

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hostler.dev/hostler/internal/agent/journal"
	"hostler.dev/hostler/internal/wire"
)

// Mechanic works on a host that is a node already. Each action can be repeated after it was cut off at any point.
type Mechanic interface {
	// Fetch gets the files and imports the images. It changes nothing that runs.
	Fetch(ctx context.Context, files *journal.Install) error
	// Upgrade takes the node to the claim's Install, and UpgradeAddOns the cluster's add-ons.
	Upgrade(ctx context.Context) error
	UpgradeAddOns(ctx context.Context) error
	// Rebuild makes the host's member the only one of etcd.
	Rebuild(ctx context.Context, order journal.Rebuild) error
}

func decideService(snapshot Snapshot, now time.Time) Decision {
	claim := snapshot.Claim

	switch {
	case claim.Member.Rebuild.Pending():
		return afterBackOff(Rebuild, claim.Failure, now)
	case claim.Upgrade.Pending():
		return Decision{Action: Upgrade}
	case configuring(claim) || toFetch(claim, snapshot.Assignment.GetNode()) == nil:
		return Decision{Configurable: true}
	}

	decision := afterBackOff(Fetch, claim.Upgrade.FetchFailure, now)
	decision.Configurable = decision.Action == Wait

	return decision
}

// configuring is false for a change that only asks for a permit, which it gets after the upgrade's turn.
func configuring(claim *journal.Claim) bool {
	return claim.Config.Operation != nil && claim.Config.Operation.Stage != journal.Asking
}

// toFetch returns what the node lacks of its assignment, or nil. With a version, that is an upgrade's bundle.
func toFetch(claim *journal.Claim, node *wire.Node) *journal.Install {
	if node.GetClaimId() != claim.ID || claim.Install == nil {
		return nil
	}

	if upgrade := node.GetUpgrade(); upgrade != nil && !upgrade.GetAddOns() && upgrade.GetInstall().GetKubernetesVersion() != claim.Upgrade.Fetched {
		files := journal.NewInstall(upgrade.GetInstall())
		files.Images = claim.Install.Lacking(files.Images)

		return files
	}

	if images := claim.Install.Lacking(journal.NewInstall(node.GetInstall()).Images); len(images) > 0 {
		return &journal.Install{Images: images}
	}

	return nil
}

// takeUpgrade commits the host to a new order, once its files are there. It must not be called while an action runs.
func takeUpgrade(claim *journal.Claim, node *wire.Node, now time.Time) {
	order := node.GetUpgrade()
	if order.GetOrder() == "" || claim == nil || claim.ID != node.GetClaimId() || claim.Phase != journal.Bootstrapped {
		return
	}

	upgrade := &claim.Upgrade
	fetched := order.GetAddOns() || order.GetInstall().GetKubernetesVersion() == upgrade.Fetched

	if order.GetOrder() == upgrade.Order || upgrade.Pending() || configuring(claim) || !fetched {
		return
	}

	upgrade.Order, upgrade.Ordered, upgrade.AddOns, upgrade.Stage, upgrade.Failure = order.GetOrder(), now, order.GetAddOns(), journal.UpgradeOrdered, ""

	if !upgrade.AddOns {
		next := journal.NewInstall(order.GetInstall())
		upgrade.Spent = append(upgrade.Spent, names(next.Lacking(claim.Install.Images))...)
		upgrade.From = cmp.Or(upgrade.From, claim.Install.KubernetesVersion)

		// The list says what was imported, so one that the order has gained since the fetch is still to come.
		lacking := claim.Install.Lacking(next.Images)
		next.Images = slices.DeleteFunc(next.Images, func(image journal.Artifact) bool { return slices.Contains(lacking, image) })
		claim.Install = next
	}
}

func (w *Worker) fetch(ctx context.Context, snapshot Snapshot) error {
	files := toFetch(snapshot.Claim, snapshot.Assignment.GetNode())
	if err := w.config.Mechanic.Fetch(ctx, files); err != nil {
		return err
	}

	return w.updateClaim(func(claim *journal.Claim) {
		claim.Install.Images = append(claim.Install.Images, files.Images...)
		claim.Upgrade.Fetched, claim.Upgrade.FetchFailure = cmp.Or(files.KubernetesVersion, claim.Upgrade.Fetched), journal.Failure{}
	})
}

func (w *Worker) upgrade(ctx context.Context, order journal.Upgrade) error {
	if err := w.updateClaim(func(claim *journal.Claim) { claim.Upgrade.Stage = journal.UpgradeBegun }); err != nil {
		return err
	}

	act := w.config.Mechanic.Upgrade
	if order.AddOns {
		act = w.config.Mechanic.UpgradeAddOns
	}

	if err := act(ctx); err != nil {
		return err
	}

	w.config.Log.Print("upgraded")

	return w.updateClaim(func(claim *journal.Claim) {
		if claim.Upgrade.Stage = journal.UpgradeEnded; !order.AddOns {
			claim.Upgrade.From, claim.Upgrade.Spent = "", nil
		}
	})
}

func (w *Worker) rebuild(ctx context.Context, order journal.Rebuild) error {
	if err := w.config.Mechanic.Rebuild(ctx, order); err != nil {
		return err
	}

	w.config.Log.Print("etcd is rebuilt")

	return w.updateClaim(func(claim *journal.Claim) {
		if claim.Member.Rebuild == order && !claim.Ending() {
			claim.Member.Rebuild.Done, claim.Failure = true, journal.Failure{}
		}
	})
}

func softwareOf(claim *journal.Claim) *wire.Software {
	if claim.Phase != journal.Bootstrapped || claim.Install == nil {
		return nil
	}

	upgrade := claim.Upgrade
	software := &wire.Software{
		Version: cmp.Or(upgrade.From, claim.Install.KubernetesVersion), Images: names(claim.Install.Images),
		Fetched: upgrade.Fetched, FetchFailure: upgrade.FetchFailure.Reason,
	}

	if upgrade.Stage == journal.UpgradeEnded {
		software.Ended, software.Failure = upgrade.Order, upgrade.Failure
	}

	return software
}

func names(artifacts []journal.Artifact) (names []string) {
	for _, artifact := range artifacts {
		names = append(names, artifact.Name)
	}

	return names
}
