// Package version says which build of Hostler this is.
package version

import "runtime/debug"

// stamped is set by the linker in builds made with make.
var stamped string

// String returns the stamped version, else the module's, else "devel".
func String() string {
	if stamped != "" {
		return stamped
	}

	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}

	return "devel"
}
