// Package cloudconfig turns the cloud-config of Cluster API's kubeadm bootstrap provider into a script for the agent.
// It refuses what it cannot carry out in full, and names it.
package cloudconfig

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"

	"hostler.dev/hostler/internal/installation"
	"hostler.dev/hostler/internal/wire"
)

// MaxBytes bounds a cloud-config, and the content of its files once that is unpacked.
const MaxBytes = 768 << 10

const (
	header = "#cloud-config"
	// overhead is the room for all that comes with files of the greatest size.
	overhead = 4 << 10
	// maxFaults bounds what one refusal lists.
	maxFaults = 32
	// successFile is what Cluster API's contract has a bootstrap script write.
	successFile = "/run/cluster-api/bootstrap-success.complete"
)

var (
	errTooLarge = fmt.Errorf("it is larger than %d KiB", MaxBytes>>10)
	unknownKey  = regexp.MustCompile(`^(line \d+): field (.*) not found in type cloudconfig\.(\w+)$`)
)

type document struct {
	BootCommands []command `yaml:"bootcmd"`
	Users        []user    `yaml:"users"`
	Files        []file    `yaml:"write_files"`
	Commands     []command `yaml:"runcmd"`
}

// command is a line for the shell, or a list of arguments.
type command string

func (c *command) UnmarshalYAML(node *yaml.Node) error {
	var arguments []string

	if node.Kind == yaml.ScalarNode {
		*c = command(node.Value)

		return nil
	}

	err := node.Decode(&arguments)
	for i := range arguments {
		arguments[i] = installation.ShellQuote(arguments[i])
	}

	*c = command(strings.Join(arguments, " "))

	return err
}

// Parse reads a cloud-config for one host.
func Parse(content []byte, host Host) (*wire.Script, error) {
	given, err := decode(content, host)
	if err != nil {
		return nil, err
	}

	script := &wire.Script{BootCommands: lines(given.BootCommands), Commands: lines(given.Commands), ProviderId: host.ProviderID}
	if strings.Contains(script.GetCommands(), successFile) {
		script.SuccessFile = successFile
	}

	for _, each := range given.Users {
		converted, err := each.convert()
		if err != nil {
			return nil, fmt.Errorf("the user %.64q: %w", each.Name, err)
		}

		script.Users = append(script.Users, converted)
	}

	room := MaxBytes

	for _, each := range given.Files {
		converted, err := each.convert(room)
		if err != nil {
			return nil, fmt.Errorf("the file %.255q: %w", each.Path, err)
		}

		script.Files, room = append(script.Files, converted), room-len(converted.GetFile().GetContent())
	}

	// Variables and quotes lengthen a text, and !!binary can put anything in one.
	if proto.Size(script) > MaxBytes+overhead {
		return nil, errTooLarge
	}

	if _, err := proto.Marshal(script); err != nil {
		return nil, errors.New("a name or a command in it is not UTF-8")
	}

	return script, nil
}

func decode(content []byte, host Host) (given document, err error) {
	if len(content) > MaxBytes {
		return given, errTooLarge
	}

	text, err := render(strings.TrimPrefix(string(content), "\ufeff"), host)

	switch {
	case err != nil:
		return given, err
	case !strings.HasPrefix(strings.TrimSpace(text), header):
		return given, errors.New("it does not begin with " + header)
	}

	if err := checkShape(text, MaxBytes-len(content)); err != nil {
		return given, err
	}

	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)

	var faults *yaml.TypeError

	if err := decoder.Decode(&given); errors.As(err, &faults) {
		return given, explain(faults.Errors)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return given, err
	}

	return given, nil
}

// explain names the keys that are not supported, and no value, which may be secret.
func explain(faults []string) error {
	var reasons []string

	for _, fault := range faults[:min(len(faults), maxFaults)] {
		line, _, _ := strings.Cut(fault, ":")

		switch match := unknownKey.FindStringSubmatch(fault); {
		case match == nil:
			reasons = append(reasons, line+" has a value of the wrong kind")
		case match[3] == "document":
			reasons = append(reasons, fmt.Sprintf("the directive %.64s is not supported", match[2]))
		default:
			reasons = append(reasons, fmt.Sprintf("the key %.64s of a %s is not supported", match[2], match[3]))
		}
	}

	return errors.New(strings.Join(slices.Compact(reasons), "; "))
}

func lines(commands []command) string {
	var text strings.Builder
	for _, each := range commands {
		text.WriteString(string(each) + "\n")
	}

	return text.String()
}
