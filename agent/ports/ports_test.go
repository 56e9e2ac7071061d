package ports_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice-hpc/sluice/agent/ports"
)

// The files are those of the kernel's sysfs-class-net and sysfs-class-infiniband, and of the cxi driver.
func TestRead(t *testing.T) {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"net/eth0/device/vendor": "0x8086", "net/eth0/type": "1", "net/eth0/statistics/rx_bytes": "10", "net/eth0/statistics/tx_bytes": "20",
		"net/eth0/statistics/rx_packets": "1", "net/eth0/statistics/tx_packets": "2", "net/eth0/statistics/rx_errors": "0",
		"net/br0/type": "1", "net/ib0/device/vendor": "0x15b3", "net/ib0/type": "32",
		"infiniband/hfi1_0/ports/1/counters/port_rcv_data": "1", "infiniband/hfi1_0/ports/1/counters/port_xmit_data": "N/A (no PMA)",
		"infiniband/mlx5_0/ports/1/link_layer": "InfiniBand", "infiniband/mlx5_0/ports/1/counters/port_xmit_data": "250",
		"infiniband/mlx5_1/ports/2/link_layer": "Ethernet", "infiniband/mlx5_1/ports/2/counters/port_rcv_packets": "7",
		"cxi/cxi0/device/telemetry/hni_sts_rx_ok_octets": "300@1700000000.123456789",
	} {
		files["sys/class/"+name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	root := t.TempDir()
	if err := os.CopyFS(root, files); err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, port := range ports.Read(root) {
		if err := json.NewEncoder(&got).Encode(port); err != nil {
			t.Fatal(err)
		}
	}
	const want = `{"holder":{},"name":"eth0","kind":"ethernet","in_bytes":10,"out_bytes":20,"in_packets":1,"out_packets":2,"errors":0}
{"holder":{},"name":"hfi1_0:1","kind":"omnipath","in_bytes":4}
{"holder":{},"name":"mlx5_0:1","kind":"infiniband","out_bytes":1000}
{"holder":{},"name":"mlx5_1:2","kind":"roce","in_packets":7}
{"holder":{},"name":"cxi0","kind":"slingshot","in_bytes":300}
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}
