package lab

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/folder"
)

// Lab is the lab of one state folder, whether or not it is running.
type Lab struct {
	dir      home.Dir
	client   control.Client
	progress io.Writer
}

// Open returns the lab of a state folder. Its operations report to progress, a line at a time.
func Open(dir home.Dir, progress io.Writer) (*Lab, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("the lab needs root, to create namespaces and cgroups; run this command with sudo")
	}

	return &Lab{dir: dir, client: control.Client{Folder: dir.Lab()}, progress: &serialWriter{writer: progress}}, nil
}

// List returns the server, if there is one, and the hosts.
func (l *Lab) List(ctx context.Context) ([]control.Member, error) {
	status, err := l.client.Status(ctx)

	return status.Members, err
}

// Kill cuts a host's power, or sends SIGKILL to the server.
func (l *Lab) Kill(ctx context.Context, name string) error {
	if _, err := l.client.Kill(ctx, name); err != nil {
		return err
	}

	l.say("%s is off", name)

	return nil
}

// Start starts a host or the server again, and returns when it is ready.
func (l *Lab) Start(ctx context.Context, name string) error {
	// The supervisor would add a missing server, but that takes a bundle and a kubeconfig too, which is Up's job.
	if _, err := l.client.Get(ctx, name); err != nil {
		return err
	}

	if _, err := l.client.Start(ctx, name); err != nil {
		return err
	}

	l.say("%s is running", name)

	return nil
}

// lock keeps a second Up or Down out until the returned file is closed.
func (l *Lab) lock() (*os.File, error) {
	lock, err := folder.Lock(string(l.dir))
	if errors.Is(err, folder.ErrLocked) {
		return nil, errors.New("another `hostler lab up` or `hostler lab down` is at work; wait for it, or interrupt it")
	}

	return lock, err
}

// cgroupName is the same by whichever path the state folder is reached. That folder must exist.
func (l *Lab) cgroupName() (string, error) {
	resolved, err := filepath.EvalSymlinks(string(l.dir))
	if err != nil {
		return "", err
	}

	digest := sha256.Sum256([]byte(resolved))

	return fmt.Sprintf("hostler-lab-%x", digest[:6]), nil
}

func (l *Lab) say(format string, arguments ...any) {
	_, _ = fmt.Fprintf(l.progress, format+"\n", arguments...)
}

// serialWriter lets steps that run side by side share one writer.
type serialWriter struct {
	mutex  sync.Mutex
	writer io.Writer
}

func (w *serialWriter) Write(content []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()

	return w.writer.Write(content)
}
