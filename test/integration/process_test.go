package integration_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/reconcile"
)

// nobody is the user that runs hostler when the tests run as root.
const nobody = 65534

var (
	onLoopback = []string{"server", "--listen", "127.0.0.1:0", "--api-listen", "127.0.0.1:0"}
	readyLine  = regexp.MustCompile(`Hostler is ready.*(?: gateway=|"gateway":")([^\s"]+)[ "]`)
)

// server is a state folder, and the `hostler server` that last ran on it.
type server struct {
	binary string
	dir    home.Dir
	// environment is added to that of each command.
	environment []string

	process *exec.Cmd
	exited  chan struct{}
	gateway string
	config  *rest.Config
	api     client.Client
}

// result is what a command left.
type result struct {
	stdout, stderr string
	code           int
}

// newServer makes a state folder that holds one bundle.
func newServer() (*server, error) {
	path, err := binary()
	if err != nil {
		return nil, err
	}

	// The name is longer than the address of a socket can be.
	folder, err := os.MkdirTemp(scratch, strings.Repeat("h", 110))
	if err != nil {
		return nil, err
	}

	made := &server{binary: path, dir: home.Dir(folder)}
	if err := addBundle(made.dir.Bundles()); err != nil || os.Getuid() != 0 {
		return made, err
	}

	return made, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chown(path, nobody, nobody))
	})
}

// ownServer returns a server for one test, which has yet to start it.
func ownServer(t *testing.T) *server {
	t.Helper()

	made, err := newServer()
	require.NoError(t, err)
	t.Cleanup(made.kill)

	return made
}

// command prepares hostler to run with no terminal, no privilege and none of the caller's settings.
func (s *server) command(ctx context.Context, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, s.binary, arguments...)
	command.Dir = string(s.dir)
	command.Env = append([]string{home.Variable + "=" + string(s.dir), "HOME=" + string(s.dir), "AWS_EC2_METADATA_DISABLED=true"}, s.environment...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}

	if os.Getuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}

	return command
}

func (s *server) start(flags ...string) error {
	output, err := os.Create(s.logPath())
	if err != nil {
		return err
	}

	process, exited := s.command(context.Background(), slices.Concat(onLoopback, flags)...), make(chan struct{})
	process.Stdout, process.Stderr = output, output

	if err := errors.Join(process.Start(), output.Close()); err != nil {
		return err
	}

	s.process, s.exited = process, exited

	go func() {
		defer close(exited)

		_ = process.Wait()
	}()

	if err := wait.PollUntilContextTimeout(context.Background(), tick, patience, true, s.ready); err != nil {
		return fmt.Errorf("the server did not start: %w\n%s", err, s.log())
	}

	return s.connect()
}

// connect takes the kubeconfig as it is now.
func (s *server) connect() (err error) {
	if s.config, err = clientcmd.BuildConfigFromFlags("", s.dir.Kubeconfig()); err != nil {
		return err
	}

	s.config.QPS, s.config.WarningHandler = -1, rest.NoWarnings{}
	s.api, err = client.New(s.config, client.Options{Scheme: reconcile.NewScheme()})

	return err
}

func (s *server) ready(context.Context) (bool, error) {
	select {
	case <-s.exited:
		return false, errors.New(s.process.ProcessState.String())
	default:
	}

	match := readyLine.FindStringSubmatch(s.log())
	if match != nil {
		s.gateway = match[1]
	}

	return match != nil, nil
}

// stop signals the server and returns its exit code.
func (s *server) stop(t *testing.T, signal os.Signal) int {
	t.Helper()

	require.NoError(t, s.process.Process.Signal(signal))
	receive(t, s.exited, "the server to exit")

	return s.process.ProcessState.ExitCode()
}

func (s *server) kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()

		<-s.exited
	}
}

func (s *server) logPath() string { return string(s.dir) + ".log" }

func (s *server) log() string {
	content, err := os.ReadFile(s.logPath())
	if err != nil {
		return err.Error()
	}

	return string(content)
}

// run runs hostler to its end.
func (s *server) run(t *testing.T, input string, arguments ...string) result {
	t.Helper()

	command := s.command(bounded(t), arguments...)
	command.Stdin = strings.NewReader(input)

	return outcome(t, command)
}

func outcome(t *testing.T, command *exec.Cmd) result {
	t.Helper()

	var stdout, stderr bytes.Buffer

	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(t, err)
	}

	require.True(t, command.ProcessState.Exited(), "%s did not end by itself:\n%s%s", command.Args[1:], &stdout, &stderr)

	return result{stdout: stdout.String(), stderr: stderr.String(), code: command.ProcessState.ExitCode()}
}

// bounded returns a context that ends a call that hangs.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)

	return ctx
}

func receive(t *testing.T, done <-chan struct{}, what string) {
	t.Helper()

	select {
	case <-done:
	case <-bounded(t).Done():
		require.FailNow(t, "waited in vain for "+what)
	}
}
