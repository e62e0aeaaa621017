// Command floor times Cluster API's core alone, as the least that a fleet can cost. It runs the server's own API and core, with
// providers that do nothing, and prints the seconds until a pool's machines are ready. The benchmark runs it in the lab.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/internal/server"
	"hostler.dev/hostler/internal/server/capi"
	"hostler.dev/hostler/internal/server/definitions"
	"hostler.dev/hostler/internal/server/embedded"
	"hostler.dev/hostler/internal/server/webhooks"
)

func main() {
	machines := flag.Int("machines", 1000, "how many to make")
	flag.Parse()

	if err := run(int32(*machines)); err != nil {
		log.Fatal(err)
	}
}

// run reads the kubeconfig Secret of the cluster that gets the Nodes from its input.
func run(machines int32) error {
	var kubeconfig corev1.Secret

	folder, err := os.MkdirTemp("", "hostler-floor")
	if err := errors.Join(err, json.NewDecoder(os.Stdin).Decode(&kubeconfig), server.LogTo(os.Stderr, "text", false)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()

	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	plane, err := embedded.Start(ctx, embedded.Options{Folder: folder, Listen: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	defer plane.Stop()

	plane.Config.WarningHandler = rest.NoWarnings{}
	parts, ctx := errgroup.WithContext(ctx)

	parts.Go(func() error {
		defer stop()

		live, err := client.New(plane.Config, client.Options{Scheme: reconcile.NewScheme()})
		if err == nil {
			err = start(ctx, parts, plane, live, &kubeconfig)
		}

		var took time.Duration
		if err == nil {
			took, err = timePool(ctx, live, &kubeconfig, machines)
		}

		if err == nil {
			_, err = fmt.Println(took.Seconds())
		}

		return err
	})

	return parts.Wait()
}

func start(ctx context.Context, parts *errgroup.Group, plane *embedded.Plane, live client.Client, kubeconfig *corev1.Secret) error {
	if err := errors.Join(defineKinds(ctx, live), definitions.Install(ctx, live)); err != nil {
		return err
	}

	hooks, err := webhooks.Listen(ctx, webhooks.Options{Listen: "127.0.0.1:0", Authority: plane.Authority, Lifetime: pki.Year})
	if err != nil {
		return err
	}

	core, err := capi.NewManager(ctx, plane.Config, hooks, nil)
	if err != nil {
		return err
	}

	if err := addProvider(core, kubeconfig); err != nil {
		return err
	}

	parts.Go(func() error { return plane.Housekeep(ctx) })
	parts.Go(func() error { return hooks.Serve(ctx) })
	parts.Go(func() error { return core.Start(ctx) })

	return hooks.Install(ctx, live, nil)
}
