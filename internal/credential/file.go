package credential

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/atomicfile"
	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/identity"
)

const fileFormat = 1

// file is a credential as it is stored, in JSON.
type file struct {
	Format  int      `json:"sluice_credential"`
	Servers []Server `json:"bus"`
	// TLS says whether clients use it.
	TLS bool   `json:"tls"`
	CA  string `json:"ca"`

	// A server's credential has these.
	Keys        *identity.Keys `json:"keys,omitempty"`
	Certificate *keyPair       `json:"certificate,omitempty"`
	// A node's or a login machine's has this.
	Machine *identity.MachineKey `json:"machine,omitempty"`
}

// Server is where one bus server is found.
type Server struct {
	Host      string `json:"host"`
	Port      int    `json:"port"`
	RoutePort int    `json:"route_port,omitempty"`
}

func (s Server) address(port int) string { return net.JoinHostPort(s.Host, strconv.Itoa(port)) }

func readFile(path string) (*file, error) {
	data, err := identity.ReadSecretFile(path)
	if err != nil {
		return nil, err
	}
	var f file
	if err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &f); err == nil {
		err = f.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a usable credential: %w", path, err)
	}
	return &f, nil
}

func (f *file) check() error {
	switch {
	case f.Format > fileFormat:
		return fmt.Errorf("its format is %d, and this release knows only %d", f.Format, fileFormat)
	case f.Format < 1 || len(f.Servers) == 0 || f.CA == "":
		return errors.New(`it was not made by "sluiced init" or "sluiced credential"`)
	case f.Keys != nil && f.Certificate != nil && f.Machine == nil:
		return f.Keys.Check()
	case f.Keys == nil && f.Machine != nil:
		return f.Machine.Check()
	}
	return errors.New("it holds no key")
}

func (f *file) write(path string) error {
	data, err := json.MarshalIndent(f, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(path, append(data, '\n'), 0o600)
}

// target leads to the given servers of the bus.
func (f *file) target(servers ...Server) (target busdial.Target) {
	scheme := "nats://"
	if f.TLS {
		scheme, target.CA = "tls://", []byte(f.CA)
	}
	var urls []string
	for _, server := range servers {
		urls = append(urls, scheme+server.address(server.Port))
	}
	target.URL = strings.Join(urls, ",")
	return target
}
