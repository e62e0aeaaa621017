package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"hostler.dev/hostler/internal/lab/cgroup"
	"hostler.dev/hostler/internal/lab/cloud/moto"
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
	// AWS adds an emulated AWS, whose instances are hosts of the lab.
	AWS bool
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

	names := make([]string, options.Hosts)
	for index := range names {
		names[index] = network.HostName(index + 1)
	}

	if err := l.prepare(ctx, names, options); err != nil {
		return err
	}

	if options.AWS {
		if err := l.addAWS(ctx); err != nil {
			return err
		}
	}

	if options.NoServer {
		return nil
	}

	if err := l.startServer(ctx); err != nil {
		return err
	}

	return l.enrolNew(ctx, names)
}

// prepare makes the hosts, the bundle and moto side by side, since each is slow the first time.
func (l *Lab) prepare(ctx context.Context, names []string, options UpOptions) error {
	group, running, err := l.adoptOrReset(ctx)
	if err != nil {
		return err
	}

	builders, err := group.Child("build")
	if err != nil {
		return err
	}

	steps, ctx := errgroup.WithContext(ctx)

	if !options.NoServer && !l.dir.HasLab() {
		steps.Go(func() error { return l.buildBundle(ctx, builders) })
	}

	if options.AWS {
		steps.Go(func() error { return moto.Install(ctx, builders.Run, l.progress) })
	}

	steps.Go(func() error {
		if err := rootfs.Ensure(ctx, builders, l.progress); err != nil {
			return err
		}

		if !running {
			if err := l.startSupervisor(ctx, group); err != nil {
				return err
			}
		}

		return l.startHosts(ctx, names)
	})

	return steps.Wait()
}

// adoptOrReset returns the cgroup of the running lab. If none runs, it clears away any remains and makes a new one.
func (l *Lab) adoptOrReset(ctx context.Context) (group cgroup.Group, running bool, err error) {
	status, err := l.client.Status(ctx)
	if err == nil {
		group, err = cgroup.Of(status.SupervisorPID)

		return group.Parent(), true, err
	}

	if !errors.Is(err, control.ErrNotRunning) {
		return nil, false, err
	}

	found, err := l.tearDown(ctx)
	if err != nil {
		return nil, false, err
	}

	if found {
		l.say("Removed the remains of a lab that had stopped")
	}

	if err := os.Mkdir(l.dir.Lab(), 0o700); err != nil {
		return nil, false, err
	}

	name, err := l.cgroupName()
	if err != nil {
		return nil, false, err
	}

	group, err = cgroup.New(name)

	return group, false, err
}

func (l *Lab) startSupervisor(ctx context.Context, group cgroup.Group) error {
	if err := supervisor.Launch(l.dir, group); err != nil {
		return err
	}

	_, err := l.client.Status(ctx)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("the lab's supervisor did not start; %s", folder.Tail(supervisor.LogPath(l.dir)))
	}

	return err
}

// startHosts makes the hosts that are missing. One that has been killed stays off.
func (l *Lab) startHosts(ctx context.Context, names []string) error {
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
