package daemon

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/agent"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// configSource is where the configuration comes from: a slurm.conf, or this machine.
type configSource struct {
	path string
	// detect lets this machine stand in when there is no path.
	detect bool
}

// announce checks the configuration before anything starts, and names what it asks for in vain.
func (s *configSource) announce(console io.Writer, logger *slog.Logger) error {
	_, findings, err := s.read()
	if unsupported := slurmconf.Unsupported(findings); err == nil && len(unsupported) > 0 {
		list := strings.Join(unsupported, ", ")
		logger.Warn("the configuration has unsupported settings", "settings", list)
		fmt.Fprintf(console, "warning: these settings have no effect: %s. \"sluiced check\" says why.\n", list)
	}
	return err
}

func (s *configSource) load() (*api.Config, error) {
	config, _, err := s.read()
	if err != nil {
		return nil, err
	}
	owner, err := identity.LookupUser(strconv.Itoa(os.Getuid()))
	if err != nil {
		return nil, err
	}
	config.Admins = slices.Compact(slices.Sorted(slices.Values(append(config.Admins, "root", owner.Name))))
	return config, nil
}

func (s *configSource) read() (*api.Config, []slurmconf.Finding, error) {
	if s.path != "" {
		return slurmconf.Load(s.path)
	}
	if !s.detect {
		return nil, nil, errors.New("this instance of scheduling was started without --conf")
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, nil, err
	}
	machine, err := agent.DetectMachine()
	if err != nil {
		return nil, nil, err
	}
	return slurmconf.ForMachine(host, machine), nil, nil
}
