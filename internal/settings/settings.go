// Package settings reads the keys of slurm.conf that have no field of their own in a configuration.
package settings

import "github.com/sluice-hpc/sluice/schemas/api"

// Value returns a key's value as "scontrol show config" shows it, or nothing if it has none.
func Value(config *api.Config, key string) string {
	for _, setting := range config.Settings {
		if setting.Key == key && setting.Value != "(null)" {
			return setting.Value
		}
	}
	return ""
}
