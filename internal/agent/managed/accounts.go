package managed

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"hostler.dev/hostler/internal/agent/nofollow"
	"hostler.dev/hostler/internal/wire"
)

// The fields of a line in passwd. The first three are those of group too.
const (
	nameField  = 0
	idField    = 2
	groupField = 3
	homeField  = 5
)

// database is one of the lists that getent knows.
type database struct {
	name, noun string
	fields     int
}

var (
	users  = database{name: "passwd", noun: "user", fields: 7}
	groups = database{name: "group", noun: "group", fields: 4}
)

func (h *Host) accessOf(ctx context.Context, given *wire.ManagedFile) (nofollow.Access, error) {
	access := nofollow.Access{Mode: given.GetMode()}
	if access.Mode > maxMode {
		return access, fmt.Errorf("%o is not a mode", access.Mode)
	}

	var err error

	if user := given.GetUser(); user != "" {
		if access.User, err = h.idOf(ctx, users, user); err != nil {
			return access, err
		}

		// A number that is no user's has no group of its own, and gets root's.
		if given.GetGroup() == "" {
			if account, err := h.lookUp(ctx, users, user); err == nil {
				access.Group, _ = number(account[groupField])
			}
		}
	}

	if group := given.GetGroup(); group != "" {
		access.Group, err = h.idOf(ctx, groups, group)
	}

	return access, cmp.Or(ctx.Err(), err)
}

func (h *Host) idOf(ctx context.Context, list database, name string) (uint32, error) {
	if id, is := number(name); is {
		return id, nil
	}

	account, err := h.lookUp(ctx, list, name)
	if err != nil {
		return 0, err
	}

	id, _ := number(account[idField])

	return id, nil
}

// lookUp returns the fields of an account. getent knows those of a directory service, and is asked once for each Apply.
func (h *Host) lookUp(ctx context.Context, list database, name string) ([]string, error) {
	account := list.search(h.Disk.Text("/etc/"+list.name), name)

	if key := list.name + " " + name; account == nil {
		var asked bool

		if account, asked = h.accounts[key]; !asked {
			output, _ := h.ask(ctx, "getent", list.name, "--", name) // It fails for a name that it does not know.
			account = list.search(output, name)
		}

		if h.accounts == nil {
			h.accounts = map[string][]string{}
		}

		// A name that is unknown now may only be so until the directory service is up.
		if _, numeric := number(name); account != nil || numeric {
			h.accounts[key] = account
		}
	}

	if account == nil {
		return nil, fmt.Errorf("the host has no %s %q", list.noun, name)
	}

	return account, nil
}

func (d database) search(text, name string) []string {
	for line := range strings.SplitSeq(text, "\n") {
		fields := strings.Split(line, ":")
		if len(fields) != d.fields || (fields[nameField] != name && fields[idField] != name) {
			continue
		}

		if _, valid := number(fields[idField]); valid {
			return fields
		}
	}

	return nil
}

// number leaves out the highest, which to chown means no change.
func number(text string) (uint32, bool) {
	id, err := strconv.ParseUint(text, 10, 32)

	return uint32(id), err == nil && id < 1<<32-1
}
