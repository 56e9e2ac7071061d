// Package ports reads the counters of a machine's network ports from sysfs.
package ports

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/agent/sysfile"
	"github.com/sluice-hpc/sluice/schemas/telemetry"
)

// Read returns each port's counts since it came up. root is "/" but for tests. A counter that
// cannot be read is missing.
func Read(root string) (all []telemetry.PortSample) {
	class := filepath.Join(root, "sys/class")
	// Bridges, tunnels and loopback have no device, and would count a real port's traffic again.
	for _, device := range glob(class, "net/*/device") {
		all = append(all, ethernet(filepath.Dir(device))...)
	}
	for _, port := range glob(class, "infiniband/*/ports/*") {
		all = append(all, infiniband(port))
	}
	for _, card := range glob(class, "cxi/cxi*") {
		counters := filepath.Join(card, "device/telemetry")
		all = append(all, telemetry.PortSample{
			Name: filepath.Base(card), Kind: telemetry.Slingshot,
			InBytes: number(counters, "hni_sts_rx_ok_octets", 1), OutBytes: number(counters, "hni_sts_tx_ok_octets", 1),
		})
	}
	return all
}

func glob(dir, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, pattern)) // Only a bad pattern fails.
	return paths
}

// ethernet leaves out IP over InfiniBand, which its port counts.
func ethernet(dir string) []telemetry.PortSample {
	const ethernetType = "1"
	if sysfile.Text(dir, "type") != ethernetType {
		return nil
	}
	counters := filepath.Join(dir, "statistics")
	return []telemetry.PortSample{{
		Name: filepath.Base(dir), Kind: telemetry.Ethernet, Errors: number(counters, "rx_errors", 1),
		InBytes: number(counters, "rx_bytes", 1), OutBytes: number(counters, "tx_bytes", 1),
		InPackets: number(counters, "rx_packets", 1), OutPackets: number(counters, "tx_packets", 1),
	}}
}

func infiniband(dir string) telemetry.PortSample {
	const wordBytes = 4 // The unit of its counts of data.
	card, counters := filepath.Base(filepath.Dir(filepath.Dir(dir))), filepath.Join(dir, "counters")
	port := telemetry.PortSample{
		Name: card + ":" + filepath.Base(dir), Kind: telemetry.InfiniBand, Errors: number(counters, "port_rcv_errors", 1),
		InBytes: number(counters, "port_rcv_data", wordBytes), OutBytes: number(counters, "port_xmit_data", wordBytes),
		InPackets: number(counters, "port_rcv_packets", 1), OutPackets: number(counters, "port_xmit_packets", 1),
	}
	if strings.HasPrefix(card, "hfi1") || strings.HasPrefix(card, "opa") {
		port.Kind = telemetry.OmniPath
	} else if sysfile.Text(dir, "link_layer") == "Ethernet" {
		port.Kind = telemetry.RoCE
	}
	return port
}

// number also reads Slingshot's COUNT@TIME.
func number(dir, name string, unit int64) *int64 {
	digits, _, _ := strings.Cut(sysfile.Text(dir, name), "@")
	count, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return nil
	}
	return new(count * unit)
}
