package bundlecmd

import (
	"errors"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/cli/console"
)

var table = console.List[bundle.Manifest]{
	Heading: "VERSION ARCH SOURCE CONTAINERD ETCD COREDNS SIZE",
	Empty:   "No bundles yet. Make one with `hostler bundle build --version VERSION`.",
	Row: func(manifest bundle.Manifest) []string {
		// A listed manifest is valid, so it has all three.
		containerd, _ := manifest.File(bundle.ProgramContainerd)
		etcd, _ := manifest.Image(bundle.ComponentEtcd)
		coreDNS, _ := manifest.Image(bundle.ComponentCoreDNS)

		return []string{
			manifest.Version, manifest.Arch, manifest.Source,
			containerd.Version, etcd.Tag(), coreDNS.Tag(), humanize.IBytes(uint64(manifest.Size())),
		}
	},
}

func newList() *cobra.Command {
	var format console.Format

	command := &cobra.Command{
		Use:     "list",
		Aliases: []string{"get"},
		Short:   "List the stored bundles, newest first",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			store, err := openStore(command)
			if err != nil {
				return err
			}

			// The sound bundles are printed even when a damaged one makes the command fail.
			manifests, damage := store.List()

			return errors.Join(table.Print(command, format, manifests), damage)
		},
	}
	format.AddTo(command)

	return command
}
