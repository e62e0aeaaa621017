package main

import (
	"io"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/goreleaser/nfpm/v2/files"
)

func (r release) writePackage(packager nfpm.Packager, architecture string) error {
	zsh := "site-functions"
	if _, debian := packager.(*deb.Deb); debian {
		zsh = "vendor-completions"
	}

	entries := append(r.installed(architecture),
		entry{path: "usr/lib/hostler", mode: 0o755},
		entry{path: "usr/share/doc/hostler", mode: 0o755},
		entry{path: "etc/default/hostler", source: r.staged("hostler.default"), mode: 0o644, settings: true},
		entry{path: "usr/lib/systemd/system/hostler.service", source: r.staged("hostler.service"), mode: 0o644},
		entry{path: "usr/lib/sysusers.d/hostler.conf", source: r.staged("sysusers.conf"), mode: 0o644},
		entry{path: "usr/lib/tmpfiles.d/hostler.conf", source: r.staged("tmpfiles.conf"), mode: 0o644},
		entry{path: "usr/share/bash-completion/completions/hostler", source: r.staged("hostler.bash"), mode: 0o644},
		entry{path: "usr/share/fish/vendor_completions.d/hostler.fish", source: r.staged("hostler.fish"), mode: 0o644},
		entry{path: "usr/share/zsh/" + zsh + "/_hostler", source: r.staged("_hostler"), mode: 0o644},
	)

	info := nfpm.WithDefaults(&nfpm.Info{
		Name: "hostler", Arch: architecture, Version: r.packageVersion(), VersionSchema: "none", MTime: r.time, DisableGlobbing: true,
		Section: "admin", Maintainer: "Hostler", License: licence,
		Description: summary + "\nThe server, its command line, and the agents that it hands to hosts.",
		Overridables: nfpm.Overridables{
			Depends: []string{"systemd"}, Recommends: []string{"ca-certificates"},
			Scripts: nfpm.Scripts{PostInstall: r.staged("postinstall"), PreRemove: r.staged("preremove")},
			// It would otherwise record this machine's name.
			RPM: nfpm.RPM{BuildHost: "localhost"},
		},
	})

	for _, entry := range entries {
		info.Contents = append(info.Contents, r.content(entry))
	}

	return r.create(packager.ConventionalFileName(info), func(out io.Writer) error { return packager.Package(info, out) })
}

func (r release) content(entry entry) *files.Content {
	content := &files.Content{Source: entry.source, Destination: "/" + entry.path, FileInfo: &files.ContentFileInfo{Mode: entry.mode, MTime: r.time}}

	switch {
	case entry.target != "":
		content.Type, content.Source = files.TypeSymlink, entry.target
	case entry.source == "":
		content.Type = files.TypeDir
	case entry.settings:
		content.Type = files.TypeConfigNoReplace
	}

	return content
}
