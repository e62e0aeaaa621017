// Package bundlecmd implements `hostler bundle`. Its commands work on the store's folder and need no server.
package bundlecmd

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/cli/console"
	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/home"
)

// abandonedAfter is the age at which a staging folder can only be that of a killed command.
const abandonedAfter = 24 * time.Hour

// New returns the command `bundle`.
func New() *cobra.Command {
	command := &cobra.Command{
		Use:     "bundle",
		Aliases: []string{"bundles"},
		Short:   "Build, import and list the programs and images that hosts install",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}

	command.AddCommand(withTimeout(newBuild()), withTimeout(newImport()), withTimeout(newExport()), newList())

	return command
}

// openStore opens the store on this machine, and says so to a user who has named a server that may be elsewhere.
func openStore(command *cobra.Command) (*bundle.Store, error) {
	dir, err := home.Resolve()
	if err != nil {
		return nil, err
	}

	folder := dir.Active().Bundles()

	if given, _ := command.Flags().GetString("kubeconfig"); given != "" || os.Getenv(session.KubeconfigVariable) != "" {
		console.Remark(command, "This uses the bundles in %s, whatever --kubeconfig or $%s says. "+
			"For a server elsewhere, run `hostler bundle` on its machine or in its pod.", folder, session.KubeconfigVariable)
	}

	return bundle.Open(folder)
}

// withStaging lends use an empty store. A bundle is gathered and checked there, so that a failure leaves
// the real store as it was.
func withStaging(use func(staging *bundle.Store) error) error {
	cache, err := home.Cache()
	if err != nil {
		return err
	}

	parent := filepath.Join(cache, "staging")
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}

	removeAbandoned(parent)

	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	staging, err := bundle.Open(dir)
	if err != nil {
		return err
	}

	return use(staging)
}

// removeAbandoned only frees space, so its failures do not matter.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)

	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}

// keep adds a finished bundle to the store and says so.
func keep(command *cobra.Command, store, from *bundle.Store, manifest bundle.Manifest, replace bool) error {
	added, err := store.Add(manifest, from, replace)
	if errors.Is(err, bundle.ErrConflict) {
		return fmt.Errorf("%w; pass --replace to overwrite it", err)
	}

	if err != nil {
		return err
	}

	outcome := "is already stored"
	if added {
		outcome = "stored, " + humanize.IBytes(uint64(manifest.Size()))
	}

	return console.Say(command, "Bundle %s %s", manifest.Name(), outcome)
}

func progressOf(command *cobra.Command) *log.Logger {
	return log.New(console.Err(command), "", 0)
}
