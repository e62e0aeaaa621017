// Package credential holds the flags by which commands make a kubeconfig for somebody else.
package credential

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/pki"
)

const (
	defaultLife = 30 * 24 * time.Hour
	// maxName is X.509's limit.
	maxName = 64
)

// Flags say whom a kubeconfig is for.
type Flags struct {
	user   string
	groups []string
	life   time.Duration
}

// AddTo gives a command the flags.
func (f *Flags) AddTo(command *cobra.Command) {
	command.Flags().StringVar(&f.user, "user", "", "the name of a person or a program, who can do what roles are bound to (default: the administrator)")
	command.Flags().StringArrayVar(&f.groups, "group", nil, "a group of that user's (repeatable)")
	command.Flags().DurationVar(&f.life, "ttl", defaultLife, "how long it lasts; it cannot be revoked sooner")
}

// Given reports whether the command was asked for anything but the stored kubeconfig.
func (*Flags) Given(command *cobra.Command) bool {
	return slices.ContainsFunc([]string{"user", "group", "ttl"}, command.Flags().Changed)
}

// Holder returns whom the flags name.
func (f *Flags) Holder(command *cobra.Command) (pki.Holder, error) {
	unusable := func(name string) bool {
		return name == "" || len(name) > maxName || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl)
	}

	switch named := command.Flags().Changed("user"); {
	case f.life < time.Minute || f.life > pki.Year:
		return pki.Holder{}, fmt.Errorf("--ttl must be from 1m to %.0fh, not %s", pki.Year.Hours(), f.life)
	case !named && len(f.groups) > 0:
		return pki.Holder{}, errors.New("--group needs --user")
	case !named:
		return pki.Administrator(f.life), nil
	case slices.ContainsFunc(append([]string{f.user}, f.groups...), unusable):
		return pki.Holder{}, fmt.Errorf("a user or a group has from 1 to %d characters on one line, and no space at either end", maxName)
	case strings.HasPrefix(f.user, "system:"):
		return pki.Holder{}, fmt.Errorf("--user %s: names that begin with system: are Kubernetes' own", f.user)
	default:
		return pki.Holder{Label: f.user, User: f.user, Groups: f.groups, Lifetime: f.life}, nil
	}
}
