package bundlecmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"hostler.dev/hostler/internal/bundle"
)

func newList() *cobra.Command {
	var format string

	command := &cobra.Command{
		Use:     "list",
		Aliases: []string{"get"},
		Short:   "List the stored bundles, newest first",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return runList(command, format) },
	}

	command.Flags().StringVarP(&format, "output", "o", "", "json or yaml")

	return command
}

// runList prints the sound bundles even when it fails over a damaged one.
func runList(command *cobra.Command, format string) error {
	if !slices.Contains([]string{"", "json", "yaml"}, format) {
		return fmt.Errorf("unknown output format %q; use json or yaml", format)
	}

	store, err := openStore()
	if err != nil {
		return err
	}

	manifests, damage := store.List()

	if format == "" && len(manifests) == 0 {
		progressOf(command).Print("No bundles yet. Make one with `hostler bundle build --version VERSION`.")

		return damage
	}

	text, err := render(manifests, format)
	if err != nil {
		return err
	}

	_, err = command.OutOrStdout().Write(text)

	return errors.Join(err, damage)
}

func render(manifests []bundle.Manifest, format string) ([]byte, error) {
	if manifests == nil {
		manifests = []bundle.Manifest{}
	}

	switch format {
	case "json":
		text, err := json.MarshalIndent(manifests, "", "  ")

		return append(text, '\n'), err
	case "yaml":
		return yaml.Marshal(manifests)
	default:
		return table(manifests)
	}
}

func table(manifests []bundle.Manifest) ([]byte, error) {
	rows := [][]string{{"VERSION", "ARCH", "SOURCE", "CONTAINERD", "ETCD", "COREDNS", "SIZE"}}

	for _, manifest := range manifests {
		// A listed manifest is valid, so it has all three.
		containerd, _ := manifest.File(bundle.ProgramContainerd)
		etcd, _ := manifest.Image(bundle.ComponentEtcd)
		coreDNS, _ := manifest.Image(bundle.ComponentCoreDNS)

		rows = append(rows, []string{
			manifest.Version, manifest.Arch, manifest.Source,
			containerd.Version, etcd.Tag(), coreDNS.Tag(), humanize.IBytes(uint64(manifest.Size())),
		})
	}

	var text strings.Builder

	writer := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		if _, err := fmt.Fprintln(writer, strings.Join(row, "\t")); err != nil {
			return nil, err
		}
	}

	err := writer.Flush()

	return []byte(text.String()), err
}
