package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"hostler.dev/hostler/internal/lab/control"
)

const readyTimeout = 3 * time.Minute

// process is one run of a host or of the server.
type process interface {
	PID() int
	Ready() <-chan struct{}
	Kill()
	// Wait returns when the process has gone and been cleaned up after, and reports whether to run it again.
	Wait() (again bool)
}

// member keeps a host or the server running from start until it is killed or stops by itself.
type member struct {
	launch func() (process, error)
	// diagnose says where to look when the member does not come up.
	diagnose func() string

	// mutex is held across a launch, so that nobody sees the gap in a reboot or a half-made host.
	mutex    sync.Mutex
	identity control.Member
	current  *run
	retired  bool
}

type run struct {
	process

	killed bool
	ended  chan struct{}
}

func (m *member) describe() control.Member {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	description := m.identity
	description.State = control.Off

	if m.current != nil {
		description.PID = m.current.PID()

		select {
		case <-m.current.Ready():
			description.State = control.Running
		default:
			description.State = control.Starting
		}
	}

	return description
}

// start launches the member unless it is running, and waits until it is ready.
func (m *member) start(ctx context.Context) error {
	current, err := m.ensureRunning()
	if err != nil {
		return fmt.Errorf("starting %s: %w", m.identity.Name, err)
	}

	for deadline := time.After(readyTimeout); current != nil; current = m.running() {
		select {
		case <-current.Ready():
			return nil
		case <-current.ended: // It may be rebooting.
		case <-deadline:
			return fmt.Errorf("%s is not ready after %s; %s", m.identity.Name, readyTimeout, m.diagnose())
		case <-ctx.Done():
			return ctx.Err()
		}
	}

	return fmt.Errorf("%s stopped before it was ready; %s", m.identity.Name, m.diagnose())
}

func (m *member) running() *run {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	return m.current
}

func (m *member) ensureRunning() (*run, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	if m.current != nil {
		return m.current, nil
	}

	if m.retired {
		return nil, errors.New("it is being removed")
	}

	err := m.launchLocked()

	return m.current, err
}

func (m *member) launchLocked() error {
	started, err := m.launch()
	if err != nil {
		return err
	}

	slog.Info("Started", "member", m.identity.Name, "pid", started.PID())

	m.current = &run{process: started, ended: make(chan struct{})}

	go m.watch(m.current)

	return nil
}

func (m *member) watch(current *run) {
	defer close(current.ended)

	again := current.Wait()

	m.mutex.Lock()
	defer m.mutex.Unlock()

	slog.Info("Stopped", "member", m.identity.Name, "reboot", again, "killed", current.killed)

	m.current = nil

	// A power cut that lands in the middle of a reboot wins.
	if again && !current.killed {
		if err := m.launchLocked(); err != nil {
			slog.Error("Cannot reboot", "member", m.identity.Name, "error", err)
		}
	}
}

// kill ends the member, if it is running, and waits until it has gone.
func (m *member) kill(ctx context.Context) error {
	m.mutex.Lock()

	current := m.current
	if current != nil {
		current.killed = true
		current.Kill()
	}

	m.mutex.Unlock()

	if current == nil {
		return nil
	}

	select {
	case <-current.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// retire is kill for good.
func (m *member) retire(ctx context.Context) error {
	m.mutex.Lock()
	m.retired = true
	m.mutex.Unlock()

	return m.kill(ctx)
}

func (m *member) markEnrolled() {
	m.mutex.Lock()
	defer m.mutex.Unlock()

	m.identity.Enrolled = true
}
