package main

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// command is what cobra's help says of one.
type command struct {
	path                 []string
	short, long, example string
	usage                string
	aliases              []string
	flags                [][]string
	children             []*command
}

var (
	sectionHeading = regexp.MustCompile(`(?m)^(Usage|Aliases|Examples|Available Commands|Flags|Global Flags):\n`)
	childLine      = regexp.MustCompile(`^  (\S+) +(.*)$`)
	flagLine       = regexp.MustCompile(`^ +((?:-\w, )?--\S+(?: \S+)?)  +(.*)$`)
)

func readCommand(program string, path []string, short string) (*command, error) {
	help, err := exec.Command(program, append([]string{"help"}, path...)...).Output()
	if err != nil {
		return nil, fmt.Errorf("%s help %s: %w", program, strings.Join(path, " "), err)
	}

	bodies, sections := sectionHeading.Split(string(help), -1), map[string]string{}
	for i, heading := range sectionHeading.FindAllStringSubmatch(string(help), -1) {
		sections[heading[1]] = bodies[i+1]
	}

	usage, _, _ := strings.Cut(strings.TrimSpace(sections["Usage"]), "\n")
	if usage == "" {
		return nil, fmt.Errorf("the help of %q has no usage", path)
	}

	read := &command{
		path: path, short: short, long: strings.TrimSpace(bodies[0]), example: strings.TrimRight(sections["Examples"], "\n"),
		usage: strings.TrimSuffix(usage, " [flags]"), aliases: strings.Split(strings.TrimSpace(sections["Aliases"]), ", ")[1:],
	}

	flags, flagsErr := matchLines(flagLine, sections["Flags"])
	children, childrenErr := matchLines(childLine, sections["Available Commands"])

	if err := errors.Join(flagsErr, childrenErr); err != nil {
		return nil, fmt.Errorf("the help of %q: %w", path, err)
	}

	for _, flag := range flags {
		if flag[1] != "-h, --help" && flag[1] != "-v, --version" {
			read.flags = append(read.flags, []string{code(flag[1]), prose(flag[2])})
		}
	}

	for _, line := range children {
		if line[1] == "help" {
			continue
		}

		child, err := readCommand(program, slices.Concat(path, line[1:2]), line[2])
		if err != nil {
			return nil, err
		}

		// cobra's own text repeats the summary, with a page of instructions for each shell.
		if child.path[0] == "completion" {
			child.long = ""
		}

		read.children = append(read.children, child)
	}

	return read, nil
}

// matchLines reads the list with which a section begins. A line that does not match is an error, since the reference would lack it.
func matchLines(pattern *regexp.Regexp, section string) (matches [][]string, err error) {
	list, _, _ := strings.Cut(section, "\n\n")

	for line := range strings.Lines(list) {
		line = strings.TrimSuffix(line, "\n")

		match := pattern.FindStringSubmatch(line)
		if match == nil {
			return nil, fmt.Errorf("cannot read the line %q; a flag's help is one line, and has backquotes only around its value's name", line)
		}

		matches = append(matches, match)
	}

	return matches, nil
}

func commandsPage(root *command) string {
	var (
		rows     [][]string
		sections string
	)

	for _, child := range root.children {
		rows = append(rows, []string{fmt.Sprintf("[`%s`](#hostler-%[1]s)", child.path[0]), prose(child.short)})
		sections += child.section()
	}

	return "# Commands\n" + table([]string{"`hostler`", "Does"}, rows) + table([]string{"Common flag", "Is"}, root.flags) + sections
}

func (c *command) section() string {
	text := fmt.Sprintf("\n%s hostler %s\n\n%s.", strings.Repeat("#", len(c.path)+1), strings.Join(c.path, " "), prose(c.short))

	if c.long != "" && c.long != c.short {
		text += " " + prose(strings.TrimPrefix(c.long, c.short+"."))
	}

	if len(c.aliases) > 0 {
		text += " Also " + code(strings.Join(c.aliases, "`, `")) + "."
	}

	text += "\n"

	// A command that only holds others has no usage to speak of.
	if len(c.children) == 0 || len(c.flags) > 0 {
		text += "\n```\n" + strings.TrimRight(c.usage+"\n\n"+c.example, "\n") + "\n```\n" + table([]string{"Flag", "Is"}, c.flags)
	}

	for _, child := range c.children {
		text += child.section()
	}

	return text
}
