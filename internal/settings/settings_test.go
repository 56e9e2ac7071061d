package settings_test

import (
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/settings"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
)

func TestALaunchGetsEveryKeyAndNoNodes(t *testing.T) {
	lines := map[settings.Key]string{
		settings.InteractiveStepOptions: "InteractiveStepOptions=--interactive", settings.KillOnBadExit: "KillOnBadExit=1",
		settings.LaunchParameters: "LaunchParameters=use_interactive_step", settings.MpiDefault: "MpiDefault=pmi2",
		settings.PropagateResourceLimits: "PropagateResourceLimits=CORE", settings.PropagateResourceLimitsExcept: "PropagateResourceLimitsExcept=NOFILE",
		settings.SrunEpilog: "SrunEpilog=/a", settings.SrunProlog: "SrunProlog=/b",
		settings.TaskEpilog: "TaskEpilog=/c", settings.TaskProlog: "TaskProlog=/d", settings.WaitTime: "WaitTime=7",
	}
	for key, line := range lines {
		config, err := slurmconf.Parse("ClusterName=c\nNodeName=n[1-9]\nPartitionName=p Nodes=ALL\n" + line)
		if err != nil {
			t.Fatal(err)
		}
		part := settings.ForLaunch(config)
		if _, want, _ := strings.Cut(line, "="); !strings.HasPrefix(settings.Value(part, key), want) {
			t.Errorf("with %s, a launch gets %q", line, settings.Value(part, key))
		}
		if part.ClusterName != "c" || len(part.Nodes)+len(part.Partitions) > 0 || len(part.Settings) > len(lines) {
			t.Errorf("a launch gets %+v", part)
		}
	}
}
