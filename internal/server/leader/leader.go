// Package leader picks the one replica whose controllers run.
//
// Safety does not rest on it: a leader that was paused may still write after its successor has begun, and then loses a compare-and-swap.
package leader

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/installation"
)

// These are the defaults of Kubernetes' own controllers.
const leaseDuration, renewDeadline, retryPeriod = 15 * time.Second, 10 * time.Second, 2 * time.Second

// Election is one replica's part in it.
type Election struct {
	// Won is closed when this replica leads.
	Won chan struct{}

	elector *leaderelection.LeaderElector
}

// New returns an election that has not begun. The identity must be new at each start.
func New(config *rest.Config, identity string) (*Election, error) {
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, v1alpha1.SystemNamespace, installation.LeaderLease,
		resourcelock.ResourceLockConfig{Identity: identity}, config, renewDeadline)
	if err != nil {
		return nil, err
	}

	election := &Election{Won: make(chan struct{})}
	election.elector, err = leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(ctx context.Context) {
				log.FromContext(ctx).Info("This replica leads")
				close(election.Won)
			},
			OnStoppedLeading: func() {},
		},
	})

	return election, err
}

// Run returns when ctx ends, or with an error when the lead is lost.
func (e *Election) Run(ctx context.Context) error {
	if e.elector.Run(ctx); ctx.Err() == nil {
		return errors.New("this replica could not renew its lead, and stops so that another can take it")
	}

	return nil
}
