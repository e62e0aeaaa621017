package bundlecmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hostler.dev/hostler/internal/bundle"
	"hostler.dev/hostler/internal/bundle/archive"
	"hostler.dev/hostler/internal/bundle/directory"
	"hostler.dev/hostler/internal/bundle/images"
	"hostler.dev/hostler/internal/bundle/source"
	"hostler.dev/hostler/internal/bundle/upstream"
	"hostler.dev/hostler/internal/egress"
	"hostler.dev/hostler/internal/home"
)

type buildOptions struct {
	version string
	from    string
	arch    string
	output  string
	replace bool

	mirrors upstream.Mirrors
	pins    map[string]string

	fillFrom string
	sysroot  string

	proxy egress.Flags
}

func newBuild() *cobra.Command {
	var options buildOptions

	command := &cobra.Command{
		Use:   "build",
		Short: "Make a bundle from official releases, from source or from a folder",
		Example: `  hostler bundle build --version 1.36.3
  hostler bundle build --from source
  hostler bundle build --from ./binaries --fill-from 1.36.3
  hostler bundle build --version 1.36.3 --arch arm64 --output v1.36.3-arm64.tar.zst`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return options.run(command) },
	}

	flags := command.Flags()
	flags.StringVar(&options.version, "version", "", "Kubernetes version (from source: "+source.Version+"; from a folder: its kubeadm's)")
	flags.StringVar(&options.from, "from", bundle.SourceUpstream, "upstream, source or a folder")
	addArchFlag(flags, &options.arch)
	flags.StringVar(&options.output, "output", "", "also write the bundle to this file, to import elsewhere")
	flags.BoolVar(&options.replace, "replace", false, "overwrite a stored bundle of this version and architecture")

	flags.StringVar(&options.mirrors.Kubernetes, "kubernetes-mirror", upstream.KubernetesSite, "upstream: URL for kubeadm and kubelet")
	flags.StringVar(&options.mirrors.GitHub, "github-mirror", upstream.GitHubSite, "upstream: URL for containerd, runc and CNI plugins")
	flags.StringVar(&options.mirrors.Registry, "registry-mirror", "", "upstream: HOST[/PREFIX] in place of registry.k8s.io and ghcr.io")
	flags.StringToStringVar(&options.pins, "pin", nil, "upstream: NAME=VERSION of containerd, runc, cni-plugins, flannel, etcd, coredns or pause")

	flags.StringVar(&options.fillFrom, "fill-from", "", "folder: take what it lacks from the stored bundle of this version")
	flags.StringVar(&options.sysroot, "sysroot", "/", "folder: root file system that lends iptables and libraries to images")

	options.proxy.AddTo(flags, "releases and modules are fetched (default: $HTTPS_PROXY)")
	options.proxy.AddExemptionsTo(flags, "private addresses and $NO_PROXY")

	return command
}

func addArchFlag(flags *pflag.FlagSet, arch *string) {
	flags.StringVar(arch, "arch", runtime.GOARCH, "architecture of the hosts: amd64 or arm64 (default: this machine's)")
	flags.Lookup("arch").DefValue = "" // The reference is made from the help, and has to be the same on every machine.
}

func (o buildOptions) run(command *cobra.Command) error {
	if o.version != "" {
		version, err := bundle.ParseVersion(o.version)
		if err != nil {
			return err
		}

		o.version = version
	}

	if err := errors.Join(bundle.ValidateArch(o.arch), o.validateOrigin(command), o.validateOutput()); err != nil {
		return err
	}

	cache, err := home.Cache()
	if err == nil {
		err = o.proxy.Adopt(filepath.Join(cache, "extra-ca.pem"))
	}

	if err != nil {
		return err
	}

	store, err := openStore(command)
	if err != nil {
		return err
	}

	if o.from == bundle.SourceSource {
		return o.fromSource(command, store)
	}

	return withStaging(func(staging *bundle.Store) error {
		manifest, err := o.gather(command, store, staging)
		if err != nil {
			return err
		}

		return o.deliver(command, store, staging, manifest)
	})
}

// validateOrigin refuses what would otherwise be ignored without a word.
func (o buildOptions) validateOrigin(command *cobra.Command) error {
	isUpstream := o.from == bundle.SourceUpstream
	isFolder := !isUpstream && o.from != bundle.SourceSource

	switch info, err := os.Stat(o.from); {
	case isFolder && err != nil:
		return fmt.Errorf("--from takes upstream, source or a folder, and %q is none of these", o.from)
	case isFolder && !info.IsDir():
		return fmt.Errorf("--from takes a folder, and %s is a file; if it is a bundle, use `hostler bundle import`", o.from)
	}

	if isUpstream && o.version == "" {
		return fmt.Errorf("name the Kubernetes version to download, as in --version %s", source.Version)
	}

	for _, flag := range []string{"kubernetes-mirror", "github-mirror", "registry-mirror", "pin"} {
		if command.Flags().Changed(flag) && !isUpstream {
			return fmt.Errorf("--%s applies only to --from upstream", flag)
		}
	}

	for _, flag := range []string{"fill-from", "sysroot"} {
		if command.Flags().Changed(flag) && !isFolder {
			return fmt.Errorf("--%s applies only to --from DIR", flag)
		}
	}

	return nil
}

// validateOutput spares the user a long build whose result has nowhere to go.
func (o buildOptions) validateOutput() error {
	if o.output == "" {
		return nil
	}

	if info, err := os.Stat(o.output); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--output takes the name of a file, and %s is something else", o.output)
	}

	if info, err := os.Stat(filepath.Dir(o.output)); err != nil || !info.IsDir() {
		return fmt.Errorf("--output: there is no folder %s", filepath.Dir(o.output))
	}

	return nil
}

func (o buildOptions) fromSource(command *cobra.Command, store *bundle.Store) error {
	cache, err := home.Cache()
	if err != nil {
		return err
	}

	manifest, built, err := source.Build(command.Context(), source.Options{
		Version: o.version, Arch: o.arch, Cache: cache, Progress: progressOf(command),
	})
	if err != nil {
		return err
	}

	return o.deliver(command, store, built, manifest)
}

// gather fills staging from upstream or from a folder.
func (o buildOptions) gather(command *cobra.Command, store, staging *bundle.Store) (bundle.Manifest, error) {
	if o.from == bundle.SourceUpstream {
		return upstream.Build(command.Context(), staging, upstream.Options{
			Version: o.version, Arch: o.arch, Pins: o.pins, Mirrors: o.mirrors, Progress: progressOf(command),
		})
	}

	options := directory.Options{
		Dir: o.from, Version: o.version, Progress: progressOf(command),
		System: images.System{Root: filepath.Clean(o.sysroot), Arch: o.arch},
	}

	if o.fillFrom != "" {
		lender, err := store.Get(o.fillFrom, o.arch)
		if errors.Is(err, fs.ErrNotExist) {
			return bundle.Manifest{}, fmt.Errorf("--fill-from: no bundle %s is stored for %s; see `hostler bundle list`", o.fillFrom, o.arch)
		}

		if err != nil {
			return bundle.Manifest{}, fmt.Errorf("--fill-from: %w", err)
		}

		options.Lender = &directory.Lender{Manifest: lender, Store: store}
	}

	return directory.Build(command.Context(), staging, options)
}

// deliver writes the file first, so that a conflict in the store does not cost the user the build.
func (o buildOptions) deliver(command *cobra.Command, store, from *bundle.Store, manifest bundle.Manifest) error {
	if o.output != "" {
		progressOf(command).Printf("Writing %s", o.output)

		if err := archive.WriteFile(command.Context(), o.output, manifest, from); err != nil {
			return fmt.Errorf("writing %s: %w", o.output, err)
		}
	}

	return keep(command, store, from, manifest, o.replace)
}
