package moto

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"hostler.dev/hostler/internal/lab/cloud/query"
	"hostler.dev/hostler/internal/lab/folder"
)

// patience allows for a machine that is compiling at the same time.
const patience = 3 * time.Minute

var announcement = regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)\s`)

// Server is a running moto.
type Server struct {
	url     string
	client  *http.Client
	regions []string
	process *os.Process
	ended   chan struct{}
}

// Start runs moto on a free loopback port, with its files in scratch, until Stop or the end of this process.
func (i Installation) Start(ctx context.Context, scratch string) (*Server, error) {
	images, err := json.Marshal(Images())
	if err != nil {
		return nil, err
	}

	imagesPath := filepath.Join(scratch, "moto-images.json")
	if err := os.WriteFile(imagesPath, images, 0o600); err != nil {
		return nil, err
	}

	log, err := os.Create(filepath.Join(scratch, "moto.log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	command := exec.Command(i.python(), "-I", "-m", "moto.server", "--host", "127.0.0.1", "--port", "0")
	command.Stdout, command.Stderr = log, log
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	// Nothing is inherited, so boto finds neither the user's credentials nor a reason to look for others.
	command.Env = append(query.Credentials(),
		"MOTO_AMIS_PATH="+imagesPath, "MOTO_ENABLE_AMI_VALIDATION=1", "MOTO_EC2_ENABLE_INSTANCE_TYPE_VALIDATION=1")

	server := &Server{client: &http.Client{Transport: &http.Transport{}, Timeout: patience}, ended: make(chan struct{})}
	if err := server.spawn(command); err != nil {
		return nil, fmt.Errorf("starting moto: %w", err)
	}

	if err := server.awaitReady(ctx, log.Name()); err != nil {
		server.Stop()

		return nil, fmt.Errorf("moto did not start (%w); to install it afresh, remove %s; %s", err, i, folder.Tail(log.Name()))
	}

	return server, nil
}

// spawn holds on to the thread that forked, because the kernel sends the signal when that thread ends.
func (s *Server) spawn(command *exec.Cmd) error {
	started := make(chan error)

	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(s.ended)

		err := command.Start()
		s.process = command.Process
		started <- err

		_ = command.Wait() // The log says why.
	}()

	return <-started
}

func (s *Server) awaitReady(ctx context.Context, logPath string) error {
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		select {
		case <-s.ended:
			return false, errors.New("it exited")
		default:
		}

		log, err := os.ReadFile(logPath)
		if match := announcement.FindSubmatch(log); match != nil {
			s.url = string(match[1])
		}

		return s.url != "", err
	})
	if err != nil {
		return err
	}

	// This also has moto load EC2, which takes it a second or more.
	reply, err := s.NewAccount("").In("us-east-1").Ask(query.EC2, "DescribeRegions", query.Form{})
	if err != nil {
		return err
	}

	for _, name := range reply.FindElements("regionInfo/item/regionName") {
		s.regions = append(s.regions, name.Text())
	}

	return nil
}

// URL leads to moto itself, past any front.
func (s *Server) URL() string { return s.url }

// Regions lists the regions that exist.
func (s *Server) Regions() []string { return s.regions }

// Stop ends moto, and all that it holds.
func (s *Server) Stop() {
	_ = s.process.Kill() // It fails only when moto has ended already.

	<-s.ended
}
