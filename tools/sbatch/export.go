package sbatch

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/bounded"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// readExportFile reads the variables of --export-file, from a path or an inherited descriptor.
func readExportFile(source string) (jobenv.Set, error) {
	var content string
	descriptor, err := strconv.ParseUint(source, 10, 31)
	if err == nil && descriptor > 2 {
		file := os.NewFile(uintptr(descriptor), source)
		defer file.Close() //nolint:errcheck // It was only read.
		content, err = bounded.Read(file, api.MaxEnvBytes)
	} else {
		content, err = bounded.ReadFile(source, api.MaxEnvBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("Could not open user environment file %s (%w)", source, err)
	}
	return jobenv.Parse(strings.Split(content, "\x00")), nil
}
