package rollout

import (
	"context"
	"errors"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
)

// deliver writes to each Host what the stored record has for it. The sequence keeps a record from the cache from undoing a later order.
func (p *pass) deliver(ctx context.Context) error {
	orders := map[string]v1alpha1.ConfigOrder{}
	for _, update := range p.record.Updates {
		orders[update.ClaimID] = update.Order
	}

	var faults []error

	for _, member := range p.Members {
		claim, order := member.Host.Spec.Claim, member.Host.ConfigOrder()

		if next, chosen := orders[claim.ID]; chosen && next.Sequence > order.Sequence {
			order = next
		} else if !chosen && !member.joined() && !member.leaving() {
			order = p.firstOrder(order)
		}

		wanted := v1alpha1.HostConfig{Order: order, Drift: p.Settings.Spec.Drift, CheckTimeoutSeconds: p.Settings.Spec.CheckTimeoutSeconds}
		if order.ID == "" || claim.Config != nil && *claim.Config == wanted {
			continue
		}

		// The settings have no sequence, and an old drift policy could repair what was only to be reported.
		// A new host has no order yet that would keep out one for a revision long past.
		if orders[claim.ID] != order || claim.Config != nil && claim.Config.Order == order {
			if err := p.confirm(ctx); err != nil {
				return err
			}
		}

		faults = append(faults, reconcile.Patch(ctx, p.Client, member.Host.DeepCopy(), func(host *v1alpha1.Host) { host.Spec.Claim.Config = &wanted }))
	}

	return errors.Join(faults...)
}

// firstOrder returns the order for a host that is no node yet, and so needs no share of maxUnavailable.
func (p *pass) firstOrder(given v1alpha1.ConfigOrder) v1alpha1.ConfigOrder {
	revision := Arrival(p.Snapshot, p.record)
	if revision == "" || given.Sequence >= p.record.Sequence || given.Revision == revision && given.Reboot == p.record.Reboot {
		return given
	}

	return v1alpha1.ConfigOrder{ID: p.NewID(), Sequence: p.record.Sequence, Revision: revision, Reboot: p.record.Reboot}
}
