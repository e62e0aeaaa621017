// Package stale_test runs Hostler's controllers against a real API server and Cluster API's real core,
// through a connection that lags, loses replies and delivers writes late. Agents are stand-ins.
package stale_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/server/capi"
	"hostler.dev/hostler/internal/server/definitions"
	"hostler.dev/hostler/internal/server/embedded"
)

const (
	version = "v1.36.3"
	gateway = "the-gateway"
)

// Only one API server can run in a process.
var (
	plane *embedded.Plane
	// api neither lags nor fails.
	api client.WithWatch
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())

	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}

	os.Exit(code)
}

func run(m *testing.M) (int, error) {
	// Those that run side by side mostly wait for Cluster API, which takes one step a second.
	if err := flag.Set("test.parallel", "10"); err != nil {
		return 1, err
	}

	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	folder, err := os.MkdirTemp("", "hostler-stale")
	if err != nil {
		return 1, err
	}
	defer func() { _ = os.RemoveAll(folder) }()

	if plane, err = embedded.Start(ctx, embedded.Options{Folder: folder, Listen: "127.0.0.1:0", Workloads: true}); err != nil {
		return 1, err
	}
	defer plane.Stop()
	defer stop()

	if api, err = client.NewWithWatch(plane.Config, client.Options{Scheme: reconcile.NewScheme()}); err != nil {
		return 1, err
	}

	if err := install(ctx); err != nil {
		return 1, err
	}

	core, err := capi.NewManager(ctx, plane.Config, unserved{webhook.NewServer(webhook.Options{})}, nil)
	if err != nil {
		return 1, err
	}

	// If either stops, the tests time out on what it should have done.
	go func() { _ = core.Start(ctx) }()
	go func() { _ = plane.Housekeep(ctx) }()

	return m.Run(), nil
}

func install(ctx context.Context) error {
	if err := definitions.Install(ctx, api); err != nil {
		return err
	}

	if _, err := installation.Ensure(ctx, api, time.Now()); err != nil {
		return err
	}

	source := &v1alpha1.Bundle{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.SystemNamespace, Name: v1alpha1.BundleName(version, "amd64")},
		Spec:       v1alpha1.BundleSpec{Version: version, Architecture: "amd64", Programs: []v1alpha1.Artifact{}, CNIPlugins: []v1alpha1.Artifact{}},
	}
	for _, component := range bundle.Components() {
		source.Spec.Images = append(source.Spec.Images, v1alpha1.BundleImage{Component: component, Artifact: v1alpha1.Artifact{Name: component + ":1"}})
	}

	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: v1alpha1.SystemNamespace, Name: gateway, Labels: map[string]string{v1alpha1.PurposeLabel: v1alpha1.PurposeGateway},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: new(gateway), RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(3600))},
	}

	return errors.Join(api.Create(ctx, source), api.Create(ctx, lease))
}

// unserved stands in for core's webhook server, which these tests do without.
type unserved struct{ webhook.Server }

func (unserved) Start(context.Context) error { return nil }
