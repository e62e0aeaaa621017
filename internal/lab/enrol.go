package lab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hostler.dev/hostler/internal/lab/control"
)

// AddOptions describes one more host.
type AddOptions struct {
	// Hostname defaults to the host's name in the lab.
	Hostname string
	// SecondNIC puts the host on the second network too.
	SecondNIC bool
	// NoEnrol leaves the host bare.
	NoEnrol bool
	// Labels, as KEY=VALUE, go on the token and so on the Host.
	Labels []string
}

// Add boots one more host and enrols it.
func (l *Lab) Add(ctx context.Context, name string, options AddOptions) error {
	spec := control.HostSpec{Name: name, Hostname: cmp.Or(options.Hostname, name), SecondNIC: options.SecondNIC}
	if err := spec.Validate(); err != nil {
		return err
	}

	if options.NoEnrol {
		if len(options.Labels) > 0 {
			return errors.New("a host gets its labels when it enrols; leave out --label or --no-enrol")
		}

		_, err := l.boot(ctx, spec)

		return err
	}

	if err := l.checkServer(ctx); err != nil {
		return err
	}

	// The token comes first, so that a bad label leaves no host behind.
	line, err := l.joinLine(ctx, 1, options.Labels)
	if err != nil {
		return err
	}

	host, err := l.boot(ctx, spec)
	if err != nil {
		return err
	}

	return l.enrol(ctx, line, []control.Member{host})
}

func (l *Lab) checkServer(ctx context.Context) error {
	server, err := l.client.Get(ctx, control.ServerName)

	switch {
	case errors.Is(err, control.ErrNotRunning):
		return err
	case err != nil || !l.dir.HasLab():
		return errors.New("this lab has no server to enrol with; pass --no-enrol, or add one with `hostler lab up`")
	case server.State != control.Running:
		return errors.New("the lab's server is not running; pass --no-enrol, or run `hostler lab start server`")
	}

	return nil
}

// enrolNew enrols those of the named hosts that are on and have not been enrolled before.
func (l *Lab) enrolNew(ctx context.Context, names []string) error {
	members, err := l.List(ctx)
	if err != nil {
		return err
	}

	hosts := slices.DeleteFunc(members, func(member control.Member) bool {
		return member.Enrolled || member.State == control.Off || !slices.Contains(names, member.Name)
	})
	if len(hosts) == 0 {
		return nil
	}

	line, err := l.joinLine(ctx, len(hosts), nil)
	if err != nil {
		return err
	}

	return l.enrol(ctx, line, hosts)
}

func (l *Lab) joinLine(ctx context.Context, uses int, labels []string) (string, error) {
	arguments := []string{"token", "create", "--uses", strconv.Itoa(uses)}
	for _, label := range labels {
		arguments = append(arguments, "--label", label)
	}

	return l.ask(ctx, arguments...)
}

// enrol runs the join line on the hosts, and waits until the server sees them all connected.
func (l *Lab) enrol(ctx context.Context, line string, hosts []control.Member) error {
	joins := sideBySide()
	waiting := []string{"kubectl", "wait", "--for=condition=Connected", "--timeout=60s"}

	for _, host := range hosts {
		joins.Go(func() error { return l.join(ctx, host.Name, line) })

		waiting = append(waiting, "host/"+strings.ToLower(host.Hostname))
	}

	if err := joins.Wait(); err != nil {
		return err
	}

	if _, err := l.ask(ctx, waiting...); err != nil {
		return fmt.Errorf("%w\nsee `hostler lab exec HOST -- journalctl --unit hostler-agent`", err)
	}

	for _, host := range hosts {
		if _, err := l.client.MarkEnrolled(ctx, host.Name); err != nil {
			return err
		}

		l.say("%s is enrolled", host.Name)
	}

	return nil
}

func (l *Lab) join(ctx context.Context, name, line string) error {
	var output bytes.Buffer

	if err := l.Exec(ctx, name, []string{"sh", "-c", line}, Streams{Out: &output, Err: &output}); err != nil {
		return fmt.Errorf("%w: %s", failure("the join line on "+name, err), strings.TrimSpace(output.String()))
	}

	return nil
}
