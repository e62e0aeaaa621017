package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"hostler.dev/hostler/internal/lab/cgroup"
	"hostler.dev/hostler/internal/lab/control"
	"hostler.dev/hostler/internal/lab/folder"
	"hostler.dev/hostler/internal/lab/network"
	"hostler.dev/hostler/internal/lab/rootfs"
	"hostler.dev/hostler/internal/lab/supervisor"
)

// UpOptions says what a lab should have.
type UpOptions struct {
	// Hosts is how many numbered hosts there should be at least.
	Hosts int
	// NoServer leaves out the server, the bundle and enrolment.
	NoServer bool
}

// Up starts the lab, or adds to a running one what it lacks. After a failure or an interruption it can be run again.
func (l *Lab) Up(ctx context.Context, options UpOptions) error {
	if options.Hosts < 0 || options.Hosts > network.MaxHosts {
		return fmt.Errorf("a lab cannot have %d hosts; choose from 0 to %d", options.Hosts, network.MaxHosts)
	}

	if _, err := findNsenter(); err != nil {
		return err
	}

	lock, err := l.lock()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	_, err = l.client.Status(ctx)

	fresh := errors.Is(err, control.ErrNotRunning)
	if fresh {
		err = l.reset(ctx)
	}

	if err != nil {
		return err
	}

	names := make([]string, options.Hosts)
	for index := range names {
		names[index] = network.HostName(index + 1)
	}

	steps, stepContext := errgroup.WithContext(ctx)
	steps.Go(func() error { return l.startHosts(stepContext, fresh, names) })

	if !options.NoServer && !l.dir.HasLab() {
		steps.Go(func() error { return l.buildBundle(stepContext) })
	}

	if err := steps.Wait(); err != nil || options.NoServer {
		return err
	}

	if err := l.startServer(ctx); err != nil {
		return err
	}

	return l.enrolNew(ctx, names)
}

// reset leaves an empty folder, and no process from an earlier lab.
func (l *Lab) reset(ctx context.Context) error {
	found, err := l.tearDown(ctx)
	if err != nil {
		return err
	}

	if found {
		l.say("Removed the remains of a lab that had stopped")
	}

	return os.Mkdir(l.dir.Lab(), 0o700)
}

func (l *Lab) startSupervisor(ctx context.Context) error {
	if err := rootfs.Ensure(ctx, l.progress); err != nil {
		return err
	}

	name, err := l.cgroupName()
	if err != nil {
		return err
	}

	group, err := cgroup.New(name)
	if err != nil {
		return err
	}

	if err := supervisor.Launch(l.dir, group); err != nil {
		return err
	}

	if _, err := l.client.Status(ctx); err != nil {
		return fmt.Errorf("the lab's supervisor did not start; %s", folder.Tail(supervisor.LogPath(l.dir)))
	}

	return nil
}

// startHosts makes the hosts that are missing. One that has been killed stays off.
func (l *Lab) startHosts(ctx context.Context, fresh bool, names []string) error {
	if fresh {
		if err := l.startSupervisor(ctx); err != nil {
			return err
		}
	}

	members, err := l.List(ctx)
	if err != nil {
		return err
	}

	boots := sideBySide()

	for _, name := range names {
		if !slices.ContainsFunc(members, func(member control.Member) bool { return member.Name == name }) {
			boots.Go(func() error {
				_, err := l.boot(ctx, control.HostSpec{Name: name, Hostname: name})

				return err
			})
		}
	}

	return boots.Wait()
}

func (l *Lab) boot(ctx context.Context, spec control.HostSpec) (control.Member, error) {
	host, err := l.client.Add(ctx, spec)
	if err == nil {
		l.say("%s is running at %s", host.Name, host.Address)
	}

	return host, err
}

// sideBySide bounds the work done on hosts at once, so that each in a large lab still meets its deadlines.
func sideBySide() *errgroup.Group {
	group := &errgroup.Group{}
	group.SetLimit(8)

	return group
}
