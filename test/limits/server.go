package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/archive"
	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/driver"
	"hostler.dev/hostler/test/standin"
)

const (
	serverMemory = gibibyte
	serverLog    = "server.log"
	namespace    = "default"
)

// site is where a trial runs.
type site struct {
	Scratch   string
	Hostler   driver.Hostler
	ServerPID int
}

// startServer runs the real one on loopback, under its own cap.
func (s *site) startServer(ctx context.Context) (stop func(), err error) {
	if s.Hostler, err = driver.New(".", filepath.Join(s.Scratch, "home")); err != nil {
		return nil, err
	}

	// No command may reach another server than this one.
	s.Hostler.Environment = []string{"HOSTLER_KUBECONFIG="}

	store := must(bundle.Open(s.Hostler.Home.Bundles()))
	must(store.Add(must(archive.Read(ctx, standin.NewBundle().File().Open(), store)), store, false))

	output := must(os.Create(filepath.Join(s.Scratch, serverLog)))
	server := capped(ctx, serverMemory, time.Hour, s.Hostler.Binary, "server", "--listen", "127.0.0.1:0", "--api-listen", "127.0.0.1:0")
	server.Env = append(server.Env, home.Variable+"="+string(s.Hostler.Home), "HOSTLER_KUBECONFIG=", "AWS_EC2_METADATA_DISABLED=true")
	server.Stdout, server.Stderr = output, output

	if err := errors.Join(server.Start(), output.Close()); err != nil {
		return nil, err
	}

	s.ServerPID = server.Process.Pid
	stop = func() { _, _ = server.Process.Kill(), server.Wait() }

	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		// A process that has ended has no memory.
		_, err := peakOf(s.ServerPID)

		return strings.Contains(string(must(os.ReadFile(output.Name()))), "Hostler is ready"), err
	})
	if err != nil {
		stop()

		return nil, fmt.Errorf("the server did not start: %w\n%s", err, must(os.ReadFile(output.Name())))
	}

	return stop, nil
}

func (s site) config() *rest.Config {
	log.SetLogger(logr.Discard())

	config := must(clientcmd.BuildConfigFromFlags("", s.Hostler.Home.Kubeconfig()))
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}

	return config
}

func (s site) api() client.Client {
	return must(client.New(s.config(), client.Options{Scheme: reconcile.NewScheme()}))
}

// checkServer adds the row of the server's own memory, if one ran.
func (j *judge) checkServer() {
	if j.site.ServerPID == 0 {
		return
	}

	var line row

	peak, err := peakOf(j.site.ServerPID)
	if line.peak = peak; err != nil {
		said := string(must(os.ReadFile(filepath.Join(j.site.Scratch, serverLog))))
		line.missf("it has ended: %.4000s", said[max(strings.Index(said, "fatal error"), 0):])
	} else if peak > serverMemory {
		line.missf("it passed its cap")
	}

	j.print("The server, through all of it", "", serverMemory, line)
}
