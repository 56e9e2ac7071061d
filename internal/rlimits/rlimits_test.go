package rlimits

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestTheClusterPicksUnlessTheUserChose(t *testing.T) {
	for setting, want := range map[string]string{
		"PropagateResourceLimits=ALL":           "CORE=0 MEMLOCK=1 STACK=2 [A=1]",
		"PropagateResourceLimits=NONE":          "STACK=2 [A=1]",
		"PropagateResourceLimits=memlock":       "MEMLOCK=1 STACK=2 [A=1]",
		"PropagateResourceLimitsExcept=MEMLOCK": "CORE=0 STACK=2 [A=1]",
		"PropagateResourceLimitsExcept=ALL":     "STACK=2 [A=1]",
	} {
		key, value, _ := strings.Cut(setting, "=")
		env := []string{"A=1", "SLURM_RLIMIT_CORE=0", "SLURM_RLIMIT_MEMLOCK=1", "SLURM_RLIMIT_STACK=U2", "SLURM_RLIMIT_X=U1"}
		limits, rest := Take(Allowed(env, &api.Config{Settings: []api.Setting{{Key: key, Value: value}}}))
		got := ""
		for _, limit := range limits {
			got += fmt.Sprintf("%s=%d ", limit.Name, limit.Soft)
		}
		if got += fmt.Sprint(rest); got != want {
			t.Errorf("%s: got %s, want %s", setting, got, want)
		}
	}
	if _, err := ParseList("STACK,HEAP"); err == nil {
		t.Error("an unknown limit was accepted")
	}
}
