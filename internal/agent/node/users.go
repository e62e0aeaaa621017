package node

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/agent/disk"
	"hostler.dev/hostler/internal/wire"
)

const (
	homeField = 5
	// addKeys runs as the user, so that a link in their home leads nowhere that they could not write anyway.
	// It replaces the file, whose original may be kept as a hard link.
	addKeys = `umask 077; f=$1; shift; mkdir -p "${f%/*}" && { cat "$f" 2>/dev/null; echo; printf '%s\n' "$@"; } | ` +
		`grep . >"$f.hostler" && mv "$f.hostler" "$f"`
)

// addUsers leaves an account that exists as it is, but for its keys and its rules for sudo.
func (n *Node) addUsers(ctx context.Context, users []*wire.ScriptUser) error {
	var rules strings.Builder

	for _, user := range users {
		if n.run(ctx, "id", "--", user.GetName()) != nil {
			if err := n.addAccount(ctx, user); err != nil {
				return err
			}
		}

		if err := n.authorise(ctx, user); err != nil {
			return err
		}

		for _, rule := range user.GetSudo() {
			rules.WriteString(user.GetName() + " " + rule + "\n")
		}
	}

	if rules.Len() == 0 {
		return nil
	}

	if err := n.record(intent{files: []string{sudoersFile}}); err != nil {
		return err
	}

	return n.Files.Write(n.location(sudoersFile), []byte(rules.String()), 0o440)
}

func (n *Node) addAccount(ctx context.Context, user *wire.ScriptUser) error {
	for _, group := range append(slices.Clone(user.GetGroups()), user.GetPrimaryGroup()) {
		if group != "" {
			if err := n.run(ctx, "groupadd", "--force", "--", group); err != nil {
				return err
			}
		}
	}

	arguments := []string{"--create-home"}

	for _, option := range [][2]string{
		{"--comment", user.GetGecos()}, {"--home-dir", user.GetHome()}, {"--shell", user.GetShell()},
		{"--gid", user.GetPrimaryGroup()}, {"--groups", strings.Join(user.GetGroups(), ",")},
	} {
		if option[1] != "" {
			arguments = append(arguments, option[0]+"="+option[1])
		}
	}

	if user.GetExpired() {
		arguments = append(arguments, "--expiredate=1970-01-02")
	}

	if err := n.run(ctx, "useradd", append(arguments, "--", user.GetName())...); err != nil || user.GetPasswordHash() == "" {
		return err
	}

	entry := user.GetName() + ":" + map[bool]string{true: "!"}[user.GetLockPassword()] + user.GetPasswordHash()

	return n.runShell(ctx, "chpasswd --encrypted <<'END'\n"+entry+"\nEND\n")
}

func (n *Node) authorise(ctx context.Context, user *wire.ScriptUser) error {
	if len(user.GetKeys()) == 0 {
		return nil
	}

	entry, err := n.ask(ctx, "getent", "passwd", user.GetName())
	fields := strings.Split(strings.TrimSpace(entry), ":")

	if err != nil || len(fields) <= homeField {
		return fmt.Errorf("cannot find the home folder of %s: %w", user.GetName(), err)
	}

	path := filepath.Join(fields[homeField], ".ssh/authorized_keys")
	home, homeErr := n.Files.Resolve(fields[homeField])

	if location, err := n.Files.Resolve(path); err != nil || homeErr != nil || !disk.Within(location, home) {
		return fmt.Errorf("refusing to write %s, since a symbolic link leads it out of the home folder", path)
	}

	if err := n.record(intent{files: []string{path}}); err != nil {
		return err
	}

	present := n.Files.Text(path)
	keys := slices.DeleteFunc(slices.Clone(user.GetKeys()), func(key string) bool { return strings.Contains(present, key) })

	if len(keys) == 0 {
		return nil
	}

	return n.run(ctx, "runuser", append([]string{"--user", user.GetName(), "--", "sh", "-c", addKeys, "sh", n.Files.Path(path)}, keys...)...)
}
