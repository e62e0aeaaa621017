package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"regexp"
	"slices"

	"hostler.dev/hostler/internal/wire"
)

// plainWord needs no quoting in a unit file.
var plainWord = regexp.MustCompile(`^[\w:/.-]+$`)

// runScript does what another bootstrap provider has asked for, kubeadm included.
func (n *Node) runScript(ctx context.Context, script *wire.Script) error {
	if refusal := script.GetRefusal(); refusal != "" {
		return errors.New(refusal)
	}

	return n.perform(ctx,
		step{"preparing the kubelet", func(ctx context.Context) error { return n.prepareScript(ctx, script) }},
		step{"running bootcmd", func(ctx context.Context) error { return n.runShell(ctx, script.GetBootCommands()) }},
		step{"adding users", func(ctx context.Context) error { return n.addUsers(ctx, script.GetUsers()) }},
		step{"writing files", func(ctx context.Context) error { return n.writeScriptFiles(ctx, script.GetFiles()) }},
		step{"running runcmd", func(ctx context.Context) error { return n.runCommands(ctx, script) }},
	)
}

// prepareScript records all that the script is known to change, and gives the kubelet what only Hostler knows.
func (n *Node) prepareScript(ctx context.Context, script *wire.Script) error {
	if !plainWord.MatchString(script.GetProviderId()) {
		return fmt.Errorf("%q is not a provider ID", script.GetProviderId())
	}

	planned := n.kubeadmIntent()
	planned.files = []string{identityDropIn}

	for _, file := range script.GetFiles() {
		planned.files = append(planned.files, file.GetFile().GetPath())
	}

	if script.GetSuccessFile() != "" {
		planned.files = append(planned.files, script.GetSuccessFile())
	}

	slices.Sort(planned.files)
	planned.files = slices.Compact(planned.files)

	if err := n.record(planned); err != nil {
		return err
	}

	if err := n.recordNetwork(); err != nil {
		return err
	}

	arguments := "--config=" + kubeletFolder + "/config.yaml --provider-id=" + script.GetProviderId()
	if address, err := netip.ParseAddr(n.claim().Install.NodeAddress); err == nil {
		arguments += " --node-ip=" + address.WithZone("").String()
	}

	unit := "# Written by hostler-agent, and removed when the host is released.\n[Service]\nEnvironment=\"KUBELET_CONFIG_ARGS=" + arguments + "\"\n"
	if err := n.Files.Write(n.location(identityDropIn), []byte(unit), 0o644); err != nil {
		return err
	}

	return n.run(ctx, "systemctl", "daemon-reload")
}

func (n *Node) writeScriptFiles(ctx context.Context, files []*wire.ScriptFile) error {
	for _, given := range files {
		file := given.GetFile()
		location, content := n.location(file.GetPath()), file.GetContent()

		if given.GetAppend() {
			old, err := os.ReadFile(n.Files.Path(location))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}

			// An earlier attempt has appended it already.
			if content = old; !bytes.Contains(old, file.GetContent()) {
				content = append(old, file.GetContent()...)
			}
		}

		if err := n.Files.Write(location, content, fs.FileMode(file.GetMode()).Perm()); err != nil {
			return err
		}

		if err := n.grant(ctx, location, file); err != nil {
			return err
		}
	}

	return nil
}

// grant sets the owner before the special bits, which a change of owner clears.
func (n *Node) grant(ctx context.Context, location string, file *wire.ManagedFile) error {
	if owner := file.GetUser() + ":" + file.GetGroup(); owner != ":" && owner != "root:root" {
		if err := n.run(ctx, "chown", "--no-dereference", "--", owner, n.Files.Path(location)); err != nil {
			return err
		}
	}

	if file.GetMode()&^uint32(fs.ModePerm) == 0 {
		return nil
	}

	return n.run(ctx, "chmod", fmt.Sprintf("%o", file.GetMode()), n.Files.Path(location))
}

// runCommands goes by the success file where there is one. Once kubeadm has made the node, a later command that fails must not undo it.
func (n *Node) runCommands(ctx context.Context, script *wire.Script) error {
	success := script.GetSuccessFile()
	if success != "" {
		if err := n.removeOwn(n.location(success)); err != nil {
			return err
		}
	}

	err := n.runShell(ctx, script.GetCommands())

	switch {
	case success == "":
	case n.Files.Exists(success):
		if err != nil {
			n.Log.Print("a command after kubeadm has failed; the node stays")
		}

		err = nil
	case err == nil:
		err = errors.New("kubeadm has not succeeded, since " + success + " is missing")
	}

	if err != nil {
		return n.withUnitLog(ctx, err, kubeletUnit)
	}

	return n.flush()
}

// runShell runs lines from a file, since they may hold secrets and arguments are logged. As under cloud-init, one that fails stops no other.
func (n *Node) runShell(ctx context.Context, lines string) error {
	if lines == "" {
		return nil
	}

	if err := n.Files.Write(scriptFile, []byte("export HOME=/root\n"+lines), 0o600); err != nil {
		return err
	}

	return errors.Join(n.run(ctx, "sh", n.Files.Path(scriptFile)), n.removeOwn(scriptFile))
}
