package rollout

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/revision"
	"hostler.dev/hostler/internal/workload"
)

// pass is one reconciliation.
type pass struct {
	*Controller
	*Snapshot

	// record is what the stored one is to become.
	record *v1alpha1.Rollout

	// waits are those of the updates, and again is when the first of them has to be looked at without an event.
	waits []reconcile.Wait
	again time.Duration

	confirmed   bool
	cluster     *workload.Cluster
	unreachable reconcile.Wait
}

// advance takes a step for each update, and chooses the next nodes.
func (p *pass) advance(ctx context.Context) error {
	Aim(p.Snapshot, p.record)

	var faults []error

	for i := 0; i < len(p.record.Updates); i++ {
		update := &p.record.Updates[i]

		over, wait, err := p.apply(ctx, update, Decide(p.Snapshot, p.record, *update))
		faults = append(faults, err)

		if over && err == nil {
			p.record.Updates = slices.Delete(p.record.Updates, i, i+1)
			i--
		} else if !wait.Done() {
			p.waits = append(p.waits, wait)
		}
	}

	for _, member := range Choose(p.Snapshot, p.record) {
		// A cache that is behind would have a node that is done given its order again.
		host, err := reconcile.Find[v1alpha1.Host](ctx, p.Live, member.Host.Namespace, member.Host.Name)
		if err == nil && (host == nil || !equality.Semantic.DeepEqual(bearingOfHost(host), bearingOfHost(member.Host))) {
			err = reconcile.ErrStale
		}

		if faults = append(faults, err); err == nil {
			p.record.Updates = append(p.record.Updates, begin(member, p.newOrder(p.record.Revision), p.Now))
		}
	}

	Settle(p.Snapshot, p.record)

	return errors.Join(faults...)
}

// apply reports whether the update is over, and else what it waits for.
func (p *pass) apply(ctx context.Context, update *v1alpha1.NodeUpdate, decision Decision) (over bool, wait reconcile.Wait, err error) {
	member, _ := p.memberOf(*update)

	switch decision.Step {
	case Drop:
		err = p.drop(ctx, *update)

		return true, wait, err
	case Renumber:
		update.Order.Sequence = p.sequence()
	case CallOff:
		if update.Order = p.newOrder(""); update.Stage != v1alpha1.UpdateOrdered {
			p.enter(update, v1alpha1.UpdateReleased)
		}
	case Redirect:
		wait = p.redirect(update)
	case Queue:
		p.enter(update, v1alpha1.UpdateQueued)
	case TakeTurn:
		wait, err = p.takeTurn(ctx, update, member)
	case Drain:
		wait, err = p.drain(ctx, update, member)
	case Finish:
		return p.finish(ctx, update, member)
	case Stay:
		if wait = decision.Wait; atStake(p.record, *update) && p.Now.Before(update.Since.Add(longestUpdate)) {
			p.pollAfter(update.Since.Add(longestUpdate).Sub(p.Now))
		}
	}

	return false, wait, err
}

// redirect leaves time for an answer that is on its way, since only that would keep the revision from being pruned.
func (p *pass) redirect(update *v1alpha1.NodeUpdate) reconcile.Wait {
	if left := slowAfter - p.Now.Sub(update.Since.Time); left > 0 {
		p.pollAfter(left)
	} else {
		update.Order, update.Undoing = p.newOrder(p.record.Revision), false
		p.enter(update, update.Stage)
	}

	return reconcile.Waitf("Updating", "%s has yet to answer.", update.HostName)
}

func (p *pass) enter(update *v1alpha1.NodeUpdate, stage v1alpha1.UpdateStage) {
	update.Stage, update.Since = stage, metav1.NewTime(p.Now).Rfc3339Copy()
}

func (p *pass) newOrder(target string) v1alpha1.ConfigOrder {
	order := v1alpha1.ConfigOrder{ID: p.NewID(), Sequence: p.sequence(), Revision: target}
	if target != "" {
		order.Reboot = p.record.Reboot
	}

	return order
}

// sequence is that of the record if this pass changes it. The hosts count too, since the settings may have been made again.
func (p *pass) sequence() int64 {
	highest := p.Settings.Spec.Rollout.Sequence
	for _, member := range p.Members {
		highest = max(highest, member.Host.ConfigOrder().Sequence)
	}

	return highest + 1
}

// confirm makes sure that the stored record is the one that was read. It comes before each effect that no compare-and-swap ties to that.
func (p *pass) confirm(ctx context.Context) error {
	if p.confirmed {
		return nil
	}

	live, err := reconcile.Find[v1alpha1.NodeConfigPool](ctx, p.Live, p.Settings.Namespace, p.Settings.Name)
	if p.confirmed = live != nil && live.ResourceVersion == p.Settings.ResourceVersion; err == nil && !p.confirmed {
		return reconcile.ErrStale
	}

	return err
}

// drop asks the API server, since the cache may only lack the Host or the Machine. A node that may have gone for the change halts the rollout.
func (p *pass) drop(ctx context.Context, update v1alpha1.NodeUpdate) error {
	host, hostErr := reconcile.Find[v1alpha1.Host](ctx, p.Live, p.Settings.Namespace, update.HostName)
	machine, machineErr := reconcile.Find[clusterv1.Machine](ctx, p.Live, p.Settings.Namespace, update.MachineName)

	if (Member{Machine: machine, Host: host}).belongs() && host.Spec.Claim.ID == update.ClaimID && revision.PoolName(machine) == p.Pool.Name {
		return reconcile.ErrStale
	}

	switch err := errors.Join(hostErr, machineErr); {
	case err != nil || !atStake(p.record, update):
		return err
	case update.Watch == nil && update.Order.Permit == v1alpha1.PermitReboot:
		halt(p.record, update, notBack)
	case update.Watch != nil && !p.record.Proven && host != nil && host.Spec.Claim != nil && host.Spec.Claim.Quarantine:
		halt(p.record, update, notWell)
	}

	return nil
}

// store writes the record. A finalizer holds the settings for as long as they are all that knows of a cordon or a turn.
func (p *pass) store(ctx context.Context) error {
	before := p.Settings.Spec.Rollout
	if equality.Semantic.DeepEqual(*p.record, before) {
		return nil
	}

	p.record.Sequence = p.sequence()

	err := reconcile.Patch(ctx, p.Client, p.Settings, func(settings *v1alpha1.NodeConfigPool) {
		if settings.Spec.Rollout = *p.record.DeepCopy(); !reconcile.Deleting(settings) {
			controllerutil.AddFinalizer(settings, v1alpha1.Finalizer)
		}
	})
	if err != nil {
		return err
	}

	p.confirmed = true

	switch logger := log.FromContext(ctx); {
	case p.record.Failure != nil && before.Failure == nil:
		logger.Info("The rollout has halted", "revision", p.record.Revision, "host", p.record.Failure.HostName)
	case p.record.Revision != before.Revision && before.Revision != "":
		logger.Info("Rolling out", "revision", p.record.Revision)
	}

	return nil
}
