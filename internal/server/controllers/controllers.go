// Package controllers puts Hostler's own controllers into a manager.
package controllers

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"hostler.dev/hostler/internal/agentbuild"
	"hostler.dev/hostler/internal/assignment"
	"hostler.dev/hostler/internal/autoscale"
	"hostler.dev/hostler/internal/autoscale/survey"
	"hostler.dev/hostler/internal/bootstrap"
	"hostler.dev/hostler/internal/controlplane"
	"hostler.dev/hostler/internal/detach"
	"hostler.dev/hostler/internal/disruption"
	"hostler.dev/hostler/internal/ec2"
	"hostler.dev/hostler/internal/ec2/cloud"
	"hostler.dev/hostler/internal/etcd"
	"hostler.dev/hostler/internal/hosts"
	"hostler.dev/hostler/internal/hosts/update"
	"hostler.dev/hostler/internal/nodeconfig"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/server/gate"
	"hostler.dev/hostler/internal/upgrade"
	"hostler.dev/hostler/internal/vault"
	"hostler.dev/hostler/internal/workload"
)

// workers is per controller. It is enough that a few clusters that do not answer hold up no others.
const workers = 16

// Options configure the controllers.
type Options struct {
	// Epoch is the installation's.
	Epoch int64
	Dial  workload.Dialer
	// Survey is how the autoscaler sees clusters. Unset, it watches them through Dial.
	Survey autoscale.Surveyor
	// AWS is shared by the controllers that call it. Unset, no namespace has credentials of the server's.
	AWS *cloud.Accounts
	// Agents are the builds that agents are updated to.
	Agents agentbuild.Builds
	// Vault is needed once there is an EtcdSnapshot.
	Vault *vault.Vault
	// KubeconfigLife is that of the clusters' stored kubeconfigs. It is a year if unset.
	KubeconfigLife time.Duration
	// Gate holds the controllers back. What is added to the manager later does not wait for it.
	Gate gate.Gate
}

// NewManager returns a manager that is ready to start.
func NewManager(ctx context.Context, api *rest.Config, options Options) (manager.Manager, error) {
	controllers, err := manager.New(api, manager.Options{
		Scheme:     reconcile.NewScheme(),
		Cache:      reconcile.CacheOptions(),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{MaxConcurrentReconciles: workers, SkipNameValidation: new(true)},
	})
	if err != nil {
		return nil, err
	}

	environment := reconcile.Environment{Client: reconcile.Tallied(controllers.GetClient()), Live: controllers.GetAPIReader(), Clock: clock.RealClock{}}

	err = reconcile.AddIndexes(ctx, controllers.GetFieldIndexer())
	for _, controller := range All(environment, options) {
		err = errors.Join(err, reconcile.Register(options.Gate.Before(controllers), controller))
	}

	return controllers, err
}

// All returns every controller.
func All(environment reconcile.Environment, options Options) []reconcile.Controller {
	if options.Survey == nil {
		options.Survey = &survey.Surveyor{Dial: options.Dial}
	}

	if options.AWS == nil {
		options.AWS = &cloud.Accounts{Options: cloud.Options{Dial: new(cloud.SDK).Dial}, Clock: environment.Clock}
	}

	return slices.Concat(hosts.Controllers(environment, options.Dial), nodeconfig.Controllers(environment, options.Dial), []reconcile.Controller{
		&assignment.Controller{Environment: environment, Epoch: options.Epoch},
		&autoscale.Controller{Environment: environment, Dial: options.Dial, Survey: options.Survey},
		&bootstrap.Controller{Environment: environment, Dial: options.Dial},
		&controlplane.Controller{Environment: environment, Dial: options.Dial, Verify: options.Vault.Verify, KubeconfigLife: options.KubeconfigLife},
		&detach.Controller{Environment: environment},
		&disruption.Controller{Environment: environment},
		&upgrade.Controller{Environment: environment, Dial: options.Dial},
		&update.Controller{Environment: environment, Builds: options.Agents},
	}, ec2.Controllers(environment, options.AWS), etcd.Controllers(environment, options.Vault))
}
