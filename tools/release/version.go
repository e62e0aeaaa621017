package main

import (
	"regexp"
	"strings"
)

var (
	validVersion = regexp.MustCompile(`^[0-9A-Za-z][-+.0-9A-Za-z]*$`)
	// described is a tag, its pre-release, and what git describe or the tag adds to those.
	described = regexp.MustCompile(`^v?(\d+\.\d+\.\d+)(?:-(.+?))??(?:(?:-(\d+-g[0-9a-f]+(?:-dirty)?|dirty))|\+(.+))?$`)
)

// packageVersion returns one that dpkg and rpm both take, and put in the order of history.
func (r release) packageVersion() string {
	dotted := strings.NewReplacer("-", ".", "+", ".").Replace

	parts := described.FindStringSubmatch(r.version)
	if parts == nil {
		return "0.0.0+" + r.time.Format("20060102150405") + "." + dotted(r.version)
	}

	version := parts[1]
	if parts[2] != "" {
		version += "~" + dotted(parts[2])
	}

	if later := parts[3] + parts[4]; later != "" {
		version += "+" + dotted(later)
	}

	return version
}
