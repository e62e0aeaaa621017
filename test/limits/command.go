package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// commandMemory is the cap of each process where hostler runs as a command.
const commandMemory = 512 * mebibyte

// running returns only what the command said, so that no refusal is found in its own arguments.
func (s site) running(text string, arguments ...string) trial {
	return func() error {
		var complaints strings.Builder

		command := s.Hostler.Command(context.Background(), arguments...)
		command.Stdin, command.Stderr = strings.NewReader(text), &complaints

		switch err := command.Run(); {
		case err == nil:
			return nil
		case command.ProcessState.ExitCode() == 1:
			return errors.New(complaints.String())
		default:
			panic(fmt.Sprintf("hostler crashed: %v: %.300s", err, &complaints))
		}
	}
}

func commandLimits(at site) []limit {
	// command puts a value in the place of the line's %s.
	command := func(name string, size int, refusal, line string, spell func(size int) string) limit {
		return limit{name: "command: " + name, size: size, refusal: refusal, served: true, memory: commandMemory, input: func(size int) trial {
			return at.running("", strings.Fields(fmt.Sprintf(line, spell(size)))...)
		}}
	}
	number := func(name string, size int, refusal, line string) limit {
		made := command(name, size, refusal, line, strconv.Itoa)
		made.number = true

		return made
	}
	list := func(item func(number int) string) func(int) string {
		return func(count int) string {
			items := make([]string, count)
			for i := range items {
				items[i] = item(i)
			}

			return strings.Join(items, ",")
		}
	}

	const (
		create = "cluster create demo --dry-run "
		config = "apiVersion: hostler.dev/v1alpha1\nkind: NodeConfig\nspec: {clusterName: demo}\nmetadata:\n  name: a\n"
	)

	extraCAs := command("--extra-ca", 64*kibibyte, "64 KiB", create+"--extra-ca %s", func(size int) string { return at.file(authorities(size)) })
	extraCAs.far = func() trial { return at.running("", strings.Fields(create+"--extra-ca /dev/zero")...) }

	diff := func(opening, item string) input {
		return func(size int) trial { return at.running(fill(size, opening, item, ""), "config", "diff", "-f", "-") }
	}

	return []limit{
		number("a token's uses", 2000, "from 1 to 2000", "token create --uses %s"),
		number("a token's life, in seconds", 7*24*3600, "at most 168h", "token create --ttl %ss"),
		number("a kubeconfig's life, in seconds", 365*24*3600, "to 8760h", "server kubeconfig --ttl %ss"),
		number("control plane machines", 9, "7 or 9", create+"--virtual-ip 192.0.2.200 --control-planes %s"),
		number("machines of a pool", 5000, "from 0 to 5000", create+"--pod-cidr 10.128.0.0/9 --workers %s"),
		number("--repair-after, in seconds", 30*24*3600, "to 720h", create+"--repair --repair-after %ss"),
		number("--repair-limit", 5000, "from 1 to 5000", create+"--repair --repair-limit %s"),
		command("a cluster's name", 49, "at most 49", "cluster create --dry-run %s", letters),
		command("a user's name", 64, "1 to 64 characters", "server kubeconfig --user %s", letters),
		command("a label's name", 63, "no more than 63", "token create --label %s=a", letters),
		command("a label's value", 63, "no more than 63", "token create --label a=%s", letters),
		command("--san", 100, "at most 100", create+"--san %s", list(func(i int) string { return fmt.Sprintf("n%d.test", i) })),
		command("--node-network", 32, "at most 32", create+"--node-network %s", list(func(i int) string {
			return fmt.Sprintf("172.%d.%d.0/24", 16+i/256, i%256)
		})),
		extraCAs,
		{
			name: "command: config diff", size: 4 * mebibyte, refusal: "more than 4 MiB", served: true, memory: gibibyte,
			input:  diff(config, "# "+letters(80)+"\n"),
			far:    func() trial { return at.running("", "config", "diff", "-f", "/dev/zero") },
			shapes: []shape{{"bad labels", diff(config+"  labels:\n", "    n%d: '"+strings.Repeat("!", 40)+"'\n")}},
		},
	}
}
