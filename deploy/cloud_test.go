package deploy_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/clustertest"
)

// A syntax is one of a provider's commands, as the tool's own help gives it: the options that it needs, and others that it takes.
type syntax struct{ needs, takes string }

var providers = map[string]struct {
	tool, settings string
	commands       map[string]syntax
	// The commands for one node: to look, to make it and to delete it.
	look, create, remove string
}{
	"aws": {
		"aws", "AWS_REGION=eu-west-1 AWS_LAUNCH_TEMPLATE=node", map[string]syntax{
			"ec2 describe-instances":  {"", "--filters --query --region --output"},
			"ec2 run-instances":       {"--launch-template", "--count --user-data --tag-specifications --region --output"},
			"ec2 terminate-instances": {"--instance-ids", "--region --output"},
		}, "describe-instances", "run-instances", "terminate-instances",
	},
	"gcp": {
		"gcloud", "GCP_PROJECT=lab GCP_ZONE=europe-west1-b GCP_TEMPLATE=node", map[string]syntax{
			"compute instances list":   {"", "--zones --filter --format --project --quiet"},
			"compute instances create": {"--zone", "--source-instance-template --metadata-from-file --project --quiet"},
			"compute instances delete": {"--zone --quiet", "--project"},
		}, "list", "create", "delete",
	},
	"azure": {
		"az", "AZURE_GROUP=lab AZURE_IMAGE=node AZURE_SIZE=Standard_D2s_v5 AZURE_SUBNET=/subnets/a AZURE_SSH_KEY=/key.pub", map[string]syntax{
			"vm list": {"", "--resource-group --query --output --only-show-errors"},
			"vm create": {"--name --resource-group --image", "--size --subnet --public-ip-address --nsg --admin-username --ssh-key-values " +
				"--custom-data --os-disk-delete-option --nic-delete-option --output --only-show-errors"},
			"vm delete": {"--name --resource-group --yes", "--only-show-errors"},
		}, "list", "create", "delete",
	},
}

// standIn has one machine or none. It notes each call, and keeps the boot script that a call names.
const standIn = `#!/bin/bash
cd "${0%%/*}"
echo "$*" >>calls
[[ ! -e broken ]] || { echo "quota exceeded" >&2; exit 1; }
for arg; do [[ $arg != *.boot ]] || cp "/${arg#*/}" boot; done
case " $* " in
*" %s "*) [[ ! -e machine ]] || echo i-1 ;;
*" %s "*) mkdir machine ;;
*" %s "*) rmdir machine ;;
esac
`

func TestProviderPrograms(t *testing.T) {
	programs, keys := clustertest.Programs(t), filepath.Join(t.TempDir(), "keys")
	check(t, exec.Command(filepath.Join(programs, "sluiced"), "init", "--out", keys, "--bus", "localhost").Run())
	for name, provider := range providers {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			in := func(file string) string { return filepath.Join(dir, file) }
			check(t, os.WriteFile(in(provider.tool), fmt.Appendf(nil, standIn, provider.look, provider.create, provider.remove), 0o755))
			check(t, os.WriteFile(in("cloud.conf"), []byte("PROVIDER="+name+" CLUSTER_KEYS="+keys+" "+provider.settings), 0o600))
			run := func(program string) (string, error) {
				cmd := exec.Command("cloud/"+program, "cloud1")
				cmd.Env = []string{"PATH=" + dir + ":" + programs + ":/usr/bin:/bin", "SLUICE_CLOUD_CONF=" + in("cloud.conf"), "SLURM_CLUSTER_NAME=lab"}
				out, err := cmd.CombinedOutput()
				return string(out), err
			}
			// After a crash either may run twice. The stand-in fails to make or delete a machine twice.
			for _, program := range []string{"resume.sh", "resume.sh", "suspend.sh", "suspend.sh"} {
				out, err := run(program)
				if _, absent := os.Stat(in("machine")); err != nil || (absent == nil) != (program == "resume.sh") {
					t.Fatalf("%s: %v, and the machine: %v\n%s", program, err, absent, out)
				}
			}
			calls := string(must(os.ReadFile(in("calls"))))
			checkCalls(t, calls, provider.commands)
			encoded := regexp.MustCompile(`(?s)<<'CREDENTIAL'\n(.*)\nCREDENTIAL\n`).FindSubmatch(must(os.ReadFile(in("boot"))))[1]
			if credential := must(base64.StdEncoding.DecodeString(string(encoded))); !strings.Contains(string(credential), `"cloud1"`) || strings.Contains(calls, string(encoded[40:70])) {
				t.Errorf("the credential is not the node's, or is among the arguments:\n%s", calls)
			}
			check(t, os.WriteFile(in("broken"), nil, 0o600))
			if out, err := run("suspend.sh"); err == nil || !strings.Contains(out, "quota exceeded") {
				t.Errorf("a provider's failure gave %v and %q", err, out)
			}
		})
	}
}

func checkCalls(t *testing.T, calls string, commands map[string]syntax) {
	t.Helper()
	for call := range strings.Lines(calls) {
		known := false
		for command, s := range commands {
			if !strings.HasPrefix(call, command+" ") {
				continue
			}
			known = true
			given := regexp.MustCompile(`--[a-z-]+`).FindAllString(call, -1)
			if slices.ContainsFunc(given, func(o string) bool { return !slices.Contains(strings.Fields(s.needs+" "+s.takes), o) }) ||
				slices.ContainsFunc(strings.Fields(s.needs), func(o string) bool { return !slices.Contains(given, o) }) {
				t.Errorf("%s does not match %+v", call, s)
			}
		}
		if !known {
			t.Errorf("there is no such command: %s", call)
		}
	}
}
