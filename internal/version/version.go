// Package version names this build of Sluice and the Slurm release that it stands in for.
package version

import "runtime/debug"

// Slurm is the level of Slurm that tools should assume.
const Slurm = "24.11.0"

// Sluice returns the module version that the Go toolchain stamped on the build.
func Sluice() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
