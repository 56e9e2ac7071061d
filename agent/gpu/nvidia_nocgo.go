//go:build !cgo

package gpu

import "os"

func (s *Set) addNvidia(g *guard) {
	if _, err := os.Stat("/dev/nvidiactl"); err == nil {
		g.log.Warn("NVIDIA GPUs are neither found nor measured, since this sluiced was built without cgo")
	}
}
