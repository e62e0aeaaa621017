package bundlecmd

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/archive"
)

func newImport() *cobra.Command {
	var replace bool

	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Check and store a bundle that `bundle build --output` wrote",
		Long:  "FILE may be - for the standard input.",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			return runImport(command, arguments[0], replace)
		},
	}

	command.Flags().BoolVar(&replace, "replace", false, "overwrite a stored bundle of this version and architecture")

	return command
}

func runImport(command *cobra.Command, path string, replace bool) error {
	source := command.InOrStdin()

	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()

		source = file
	}

	store, err := openStore(command)
	if err != nil {
		return err
	}

	progressOf(command).Printf("Checking %s", path)

	return withStaging(func(staging *bundle.Store) error {
		manifest, err := archive.Read(command.Context(), source, staging)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}

		return keep(command, store, staging, manifest, replace)
	})
}
