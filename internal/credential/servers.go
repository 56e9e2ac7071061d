package credential

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/busdial"
)

const (
	defaultPort = 4222
	// routePortOffset leads from the usual client port of NATS to its usual route port.
	routePortOffset = 2000
	maxPort         = 65535
	maxNameBytes    = 253
)

// ParseServers reads a list of HOST[:PORT], and a list of route ports: none, one for all, or one each.
func ParseServers(addresses, routePorts string) ([]Server, error) {
	var servers []Server
	for address := range strings.SplitSeq(addresses, ",") {
		server, err := parseServer(strings.TrimSpace(address))
		if err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	if !slices.Contains([]int{1, 3, 5}, len(servers)) {
		return nil, fmt.Errorf("a bus has 1, 3 or 5 servers, since a majority must be up, and %d were named", len(servers))
	}
	if len(servers) == 1 {
		return servers, nil
	}
	if err := assignRoutePorts(servers, routePorts); err != nil {
		return nil, err
	}
	return servers, checkDistinct(servers)
}

func parseServer(address string) (server Server, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), strconv.Itoa(defaultPort)
	}
	if ip := net.ParseIP(host); ip.IsUnspecified() || ip == nil && !isName(host) {
		return Server{}, fmt.Errorf("invalid bus address %q: expected HOST:PORT, as other machines reach it", address)
	}
	server.Host = host
	server.Port, err = parsePort(port)
	return server, err
}

func parsePort(text string) (int, error) {
	port, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || port < 1 || port > maxPort {
		return 0, fmt.Errorf("invalid port %q: expected 1 to %d", text, maxPort)
	}
	return port, nil
}

func assignRoutePorts(servers []Server, list string) (err error) {
	ports := strings.Split(list, ",")
	if len(ports) != 1 && len(ports) != len(servers) {
		return fmt.Errorf("%d route ports were named for %d servers", len(ports), len(servers))
	}
	for i := range servers {
		port := ports[i%len(ports)]
		if list == "" {
			port = strconv.Itoa(servers[i].Port + routePortOffset)
		}
		if servers[i].RoutePort, err = parsePort(port); err != nil {
			return fmt.Errorf("route port of %s: %w", servers[i].address(servers[i].Port), err)
		}
	}
	return nil
}

func checkDistinct(servers []Server) error {
	taken := map[string]bool{}
	for _, server := range servers {
		for _, address := range []string{server.address(server.Port), server.address(server.RoutePort)} {
			if taken[address] {
				return fmt.Errorf("%s would be used twice", address)
			}
			taken[address] = true
		}
	}
	return nil
}

// BeyondLoopback reports whether other machines can reach any of the servers.
func BeyondLoopback(servers []Server) bool {
	return slices.ContainsFunc(servers, func(s Server) bool { return !busdial.IsLoopback(s.Host) })
}

// isName accepts the names of hosts and nodes.
func isName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"
	return name != "" && len(name) <= maxNameBytes && strings.Trim(name, allowed) == ""
}
