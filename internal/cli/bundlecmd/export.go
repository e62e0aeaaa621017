package bundlecmd

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/bundle/archive"
	"hostler.dev/hostler/internal/cli/console"
)

func newExport() *cobra.Command {
	var options buildOptions

	command := &cobra.Command{
		Use:   "export VERSION --output FILE",
		Short: "Write a stored bundle to a file, to import elsewhere",
		Args:  console.Exactly(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			if options.output == "" {
				return errors.New("name the file to write with --output")
			}

			store, err := openStore(command)
			if err = errors.Join(err, options.validateOutput()); err != nil {
				return err
			}

			manifest, err := store.Get(arguments[0], options.arch)
			if errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("no bundle %s is stored for %s; see `hostler bundle list`", arguments[0], options.arch)
			}

			if err != nil {
				return err
			}

			return archive.WriteFile(command.Context(), options.output, manifest, store)
		},
	}

	addArchFlag(command.Flags(), &options.arch)
	command.Flags().StringVar(&options.output, "output", "", "the file to write")

	return command
}
