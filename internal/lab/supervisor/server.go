package supervisor

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/lab/confine"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/folder"
	"hostler.dev/hostler/internal/lab/network"
)

const probeInterval = 100 * time.Millisecond

var serverURL = "https://" + network.Server.String()

// addServer makes the server a member, unless it is one, and leaves it off.
func (s *supervisor) addServer() {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	if s.members[control.ServerName] != nil {
		return
	}

	log := filepath.Join(s.dir.Lab(), "server.log")

	s.members[control.ServerName] = &member{
		identity: control.Member{Name: control.ServerName, Address: network.Gateway},
		launch:   func() (process, error) { return s.launchServer(log) },
		diagnose: func() string { return folder.Tail(log) },
	}
}

type serverProcess struct {
	command     *exec.Cmd
	ready       chan struct{}
	stopProbing context.CancelFunc
}

func (s *supervisor) launchServer(logPath string) (process, error) {
	group, err := s.group.Child(control.ServerName)
	if err != nil {
		return nil, err
	}

	log, err := folder.OpenLog(logPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	command := exec.Command(s.executable, "server", "--listen", network.Server.String(), "--advertise", serverURL)
	command.Stdout, command.Stderr = log, log

	// Instances reach the server over the lab's bridge, whatever the routes of their VPC say.
	withAWS := s.aws.Load() != nil
	if withAWS {
		command.Args = append(command.Args, "--aws-namespaces", "*", "--aws-no-route-check")
	}

	command.Args = append(command.Args, strings.Fields(os.Getenv("HOSTLER_LAB_SERVER_FLAGS"))...)
	command.Env = ServerEnvironment(s.dir, withAWS)

	err = confine.OnThread(func() error {
		if err := cmp.Or(UseLabNames(s.dir), confine.Restrict()); err != nil {
			return err
		}

		return group.Start(command)
	})
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancel(context.Background())
	server := &serverProcess{command: command, ready: make(chan struct{}), stopProbing: cancel}

	go func() {
		if wait.PollUntilContextCancel(ctx, probeInterval, true, serverIsReady) == nil {
			close(server.ready)
		}
	}()

	return server, nil
}

// UseLabNames makes the children of the calling thread ask the lab's name server.
func UseLabNames(dir home.Dir) error {
	path := filepath.Join(dir.Lab(), "resolv.conf")

	// Replacing the file would take it from under those that have it mounted.
	if _, err := os.Stat(path); err != nil {
		if err := os.WriteFile(path, fmt.Appendf(nil, "nameserver %s\n", network.Gateway), 0o644); err != nil {
			return err
		}
	}

	return confine.UseResolver(path)
}

func serverIsReady(ctx context.Context) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, serverURL+"/readyz", nil)
	if err != nil {
		return false, err
	}

	// The probe sends nothing secret, and the address is this namespace's own.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	client := http.Client{Transport: transport, Timeout: 5 * time.Second}

	response, err := client.Do(request)
	if err != nil {
		return false, nil // It is not listening yet.
	}
	defer func() { _ = response.Body.Close() }()

	return response.StatusCode == http.StatusOK, nil
}

func (p *serverProcess) PID() int { return p.command.Process.Pid }

func (p *serverProcess) Ready() <-chan struct{} { return p.ready }

func (p *serverProcess) Kill() {
	_ = p.command.Process.Kill() // It fails only when the server has ended already.
}

// Wait never asks for a restart, which would hide a crash from the test that should catch it.
func (p *serverProcess) Wait() bool {
	defer p.stopProbing()

	if err := p.command.Wait(); err != nil {
		slog.Info("The server ended", "cause", err)
	}

	return false
}
