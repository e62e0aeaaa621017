package site

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/reconcile"
)

func (p *pass) outcome() reconcile.Wait {
	if wait := cmp.Or(cloud.WaitOf(p.err), p.wait); !wait.Done() || len(p.pending) == 0 {
		return wait
	}

	var kinds []string

	for _, name := range p.pending {
		if kind := string(kindOf(name)); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}

	return reconcile.Waitf("Creating", "Waiting for AWS: %s.", strings.Join(kinds, ", "))
}

func (p *pass) report(ctx context.Context) error {
	wait := p.outcome()

	return reconcile.InsistOnStatus(ctx, p.Environment, p.site, func(site *v1alpha1.EC2Cluster) {
		status := &site.Status
		reconcile.SetOutcome(&status.Conditions, site, wait)

		if p.checked {
			reconcile.SetCondition(&status.Conditions, v1alpha1.UsableCondition, cloud.WaitOf(p.flaw), 0)
		}

		// Machines go on with the last layout that was whole.
		if !wait.Done() {
			return
		}

		status.Initialization.Provisioned, status.EC2Layout, status.FailureDomains = true, p.layout, nil

		for _, zone := range slices.Sorted(slices.Values(p.zones)) {
			status.FailureDomains = append(status.FailureDomains, clusterv1.FailureDomain{Name: zone, ControlPlane: new(true)})
		}
	})
}

// nextLook slows down from the last progress: a part that was asked for, or the start of the deletion.
func (p *pass) nextLook() time.Duration {
	last := p.site.CreationTimestamp.Time
	if reconcile.Deleting(p.site) {
		last = p.site.DeletionTimestamp.Time
	}

	if p.outcome().Done() && !p.lingering {
		return settled
	}

	if p.outcome().Done() {
		return cloud.FaultPause
	}

	if record := p.record(); record != nil {
		for _, part := range record.Parts {
			if part.ID != "" && part.At.After(last) {
				last = part.At.Time
			}
		}
	}

	return cloud.Patience(p.Clock.Now().Sub(last))
}
