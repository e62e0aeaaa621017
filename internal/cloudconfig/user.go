package cloudconfig

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"hostler.dev/hostler/internal/wire"
)

var accountName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.-]{0,31}$`)

type user struct {
	Name         string   `yaml:"name"`
	Password     string   `yaml:"passwd"`
	Gecos        string   `yaml:"gecos"`
	Groups       list     `yaml:"groups"`
	Home         string   `yaml:"homedir"`
	Inactive     bool     `yaml:"inactive"`
	LockPassword *bool    `yaml:"lock_passwd"`
	Shell        string   `yaml:"shell"`
	PrimaryGroup string   `yaml:"primary_group"`
	Sudo         list     `yaml:"sudo"`
	Keys         []string `yaml:"ssh_authorized_keys"`
}

// list is one text or several. False is none.
type list []string

func (l *list) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(l))
	}

	if node.Tag != "!!bool" {
		*l = list{node.Value}
	}

	return nil
}

func (u user) convert() (*wire.ScriptUser, error) {
	groups := strings.FieldsFunc(strings.Join(u.Groups, ","), func(r rune) bool { return r == ',' || r == ' ' })
	names := append([]string{u.Name}, groups...)

	if u.PrimaryGroup != "" {
		names = append(names, u.PrimaryGroup)
	}

	if slices.ContainsFunc(names, func(name string) bool { return !accountName.MatchString(name) }) {
		return nil, errors.New("its name, and those of its groups, must be of letters, digits, dots, dashes and underscores")
	}

	if strings.ContainsAny(strings.Join(slices.Concat(u.Sudo, u.Keys, []string{u.Password, u.Gecos, u.Home, u.Shell}), ""), "\r\n\x00") {
		return nil, errors.New("none of its values may have more than one line")
	}

	return &wire.ScriptUser{
		Name: u.Name, PasswordHash: u.Password, Gecos: u.Gecos, Groups: groups, Home: u.Home, Expired: u.Inactive,
		LockPassword: u.LockPassword == nil || *u.LockPassword, Shell: u.Shell, PrimaryGroup: u.PrimaryGroup, Sudo: u.Sudo, Keys: u.Keys,
	}, nil
}
