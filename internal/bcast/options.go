package bcast

import (
	"fmt"
	"strings"

	"github.com/sluice-hpc/sluice/internal/sharedlibs"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Choices are the options that sbcast and srun share. Each overrides a default in slurm.conf.
type Choices struct {
	compress, sendLibs *bool
	exclude            *[]string
}

// SetCompress reads the value of --compress. Slurm's names for libraries all mean LZ4 here.
func (c *Choices) SetCompress(text string) error {
	switch strings.ToLower(text) {
	case "", "lz4", "zlib", "zstd":
		c.compress = new(true)
	case "none":
		c.compress = new(false)
	default:
		return fmt.Errorf("--compress takes lz4 or none, not %.40q", text)
	}
	return nil
}

// SetSendLibs reads the value of --send-libs.
func (c *Choices) SetSendLibs(text string) error {
	switch strings.ToLower(text) {
	case "", "yes", "y", "1":
		c.sendLibs = new(true)
	case "no", "n", "0":
		c.sendLibs = new(false)
	default:
		return fmt.Errorf("--send-libs takes yes or no, not %.40q", text)
	}
	return nil
}

// SetExclude reads a list of the folders whose libraries stay behind.
func (c *Choices) SetExclude(text string) error {
	folders, err := sharedlibs.ParseFolders(text)
	if err != nil {
		return fmt.Errorf("the folders to exclude: %w", err)
	}
	c.exclude = &folders
	return nil
}

// Over returns the cluster's settings as the choices change them.
func (c *Choices) Over(site api.BroadcastConfig) api.BroadcastConfig {
	if c.compress != nil {
		site.Compress = *c.compress
	}
	if c.sendLibs != nil {
		site.SendLibs = *c.sendLibs
	}
	if c.exclude != nil {
		site.Exclude = *c.exclude
	}
	return site
}
