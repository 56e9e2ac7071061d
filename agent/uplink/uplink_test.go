package uplink

import (
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

func TestARequestIsSentAgainWhenAnotherInstanceTakesOver(t *testing.T) {
	abandoned := false
	l := Link{term: 1, due: time.Now().Add(time.Hour), abandon: func() { abandoned = true }}
	if l.Heed(&nodeapi.Orders{Term: 1}); abandoned {
		t.Fatal("orders from the same instance ended a request")
	}
	if l.Heed(&nodeapi.Orders{Term: 2}); !abandoned || l.due.After(time.Now()) {
		t.Errorf("abandoned: %v; the next request is due at %v", abandoned, l.due)
	}
}
