package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
)

const (
	readyPoll    = 50 * time.Millisecond
	readyTimeout = 2 * time.Minute
)

func apiServerFlags(folder *folder) []string {
	etcd := folder.etcdURL()

	return []string{
		"--etcd-servers=" + etcd.String(),
		"--client-ca-file=" + folder.path(clientTrustFile),
		"--token-auth-file=" + folder.path(tokenFile),
		"--tls-cert-file=" + folder.path(servingFile),
		"--tls-private-key-file=" + folder.path(servingFile),
		"--service-account-issuer=https://hostler.invalid",
		"--service-account-key-file=" + folder.path(serviceAccountFile),
		"--service-account-signing-key-file=" + folder.path(serviceAccountFile),
		"--anonymous-auth=false",
		"--authorization-mode=RBAC",
		"--profiling=false",
		"--shutdown-watch-termination-grace-period=1s",
		"--shutdown-send-retry-after=true",

		// The cache keeps every version of the last minute or two, decoded. While a fleet joins, that doubles the server's memory.
		// It spares little, since each kind has only a few watchers and etcd is in this process.
		"--watch-cache=false",

		// No pod runs here, so nothing needs the kubernetes Service.
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24",
		"--enable-priority-and-fairness=false",
	}
}

// withoutWorkloads leaves out the APIs that only pods need. Each kind costs a cache, a connection to etcd and its schemas.
// The API server does not start without networking.k8s.io and discovery.k8s.io.
var withoutWorkloads = []string{
	"--runtime-config=" + strings.Join([]string{
		"apps/v1", "autoscaling/v1", "autoscaling/v2", "batch/v1", "certificates.k8s.io/v1", "flowcontrol.apiserver.k8s.io/v1",
		"node.k8s.io/v1", "policy/v1", "resource.k8s.io/v1", "scheduling.k8s.io/v1", "storage.k8s.io/v1",
	}, "=false,") + "=false",
	"--disable-admission-plugins=DefaultStorageClass,PersistentVolumeClaimResize,Priority,RuntimeClass",
}

func (p *Plane) startAPIServer(ctx context.Context, folder *folder, listener net.Listener, workloads bool) error {
	settings := options.NewServerRunOptions()
	flags := pflag.NewFlagSet("kube-apiserver", pflag.ContinueOnError)

	for _, set := range settings.Flags().FlagSets {
		flags.AddFlagSet(set)
	}

	arguments := apiServerFlags(folder)
	if !workloads {
		arguments = append(arguments, withoutWorkloads...)
	}

	if err := flags.Parse(arguments); err != nil {
		return err
	}

	if err := settings.GenericServerRunOptions.ComponentGlobalsRegistry.Set(); err != nil {
		return err
	}

	settings.SecureServing.Listener = listener

	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	p.stops = append(p.stops, stop)

	completed, err := settings.Complete(running)
	if err != nil {
		return err
	}

	if err := errors.Join(completed.Validate()...); err != nil {
		return err
	}

	stopped := make(chan struct{})
	p.stops = append(p.stops, func() { stop(); <-stopped })

	go func() {
		defer close(stopped)

		err := serve(running, completed)
		p.failed <- errors.Join(errors.New("the Kubernetes API stopped"), err)
	}()

	// Stopping it before it is ready makes its start-up hooks end the process, so ctx has to wait.
	return p.awaitReady(running)
}

func serve(ctx context.Context, settings options.CompletedOptions) error {
	config, err := app.NewConfig(settings)
	if err != nil {
		return err
	}

	addBookmarks(config)

	completed, err := config.Complete()
	if err != nil {
		return err
	}

	chain, err := app.CreateServerChain(completed)
	if err != nil {
		return err
	}

	prepared, err := chain.PrepareRun()
	if err != nil {
		return err
	}

	return prepared.Run(ctx)
}

func (p *Plane) awaitReady(ctx context.Context) error {
	clientset, err := kubernetes.NewForConfig(p.Config)
	if err != nil {
		return err
	}

	var last error

	err = wait.PollUntilContextTimeout(ctx, readyPoll, readyTimeout, true, func(ctx context.Context) (bool, error) {
		select {
		case err := <-p.failed:
			return false, err
		default:
		}

		// The listener is open before anything serves it, so a request can hang.
		last = clientset.RESTClient().Get().AbsPath("/readyz").Timeout(time.Second).MaxRetries(0).Do(ctx).Error()

		return last == nil, nil
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("not ready after %s: %w", readyTimeout, last)
	}

	return err
}
