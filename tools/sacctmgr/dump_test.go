package sacctmgr

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func loaded(t *testing.T, dump []byte) *api.Records {
	t.Helper()
	changes, err := roster.ReadDump(bytes.NewReader(dump))
	if err != nil {
		t.Fatalf("%v in\n%s", err, dump)
	}
	catalog := tres.NewCatalog(placement.NewSite(&api.Config{}))
	outcome, refusal := roster.Edit(policy.NewBook(), catalog, policy.Rights{Level: api.Administrator}, &api.ChangeAccountsRequest{Changes: changes})
	if refusal != nil {
		t.Fatalf("%v in\n%s", refusal, dump)
	}
	return new(outcome.Book.Records())
}

func randomDump(random *rand.Rand) []byte {
	some := func(settings ...string) (line string) {
		for _, setting := range settings {
			if random.IntN(3) == 0 {
				line += ":" + setting
			}
		}
		return line + "\n"
	}
	association := []string{
		"Fairshare=parent", "Priority=3", "GrpTRES=cpu=4,mem=1536M", "MaxWall=1-2:03", "MaxJobs=0", "QOS='+long'", "GrpTRESMins=billing=1000001", `Comment="it's: 100%"`,
	}
	dump := "QOS - long" + some("Flags=DenyOnLimit,NoDecay", "UsageFactor=0.25", "Preempt=normal", "PreemptMode=requeue", "GraceTime=90",
		"PreemptExemptTime=1:30", "MaxTRESPerUser=node=2", "MinTRES=cpu=2", `Description='a: "b"'`)
	accounts := []string{api.RootAccount}
	for i := range 1 + random.IntN(6) {
		name := fmt.Sprint("a", i)
		dump += "Parent - " + accounts[random.IntN(len(accounts))] + "\nAccount - " + name + some(append(association, `Organization="king's"`)...)
		dump += "Parent - " + name + "\nUser - " + []string{"ann", "Bob.B"}[random.IntN(2)] +
			some(append(association, "Partition=gpu", "AdminLevel=Operator", "Coordinator="+name, "WCKeys=x,y", "DefaultAccount="+name)...)
		accounts = append(accounts, name)
	}
	return []byte(dump)
}

func TestADumpLoadsBackWhole(t *testing.T) {
	anyOrder := cmp.Options{
		cmpopts.IgnoreFields(api.Association{}, "ID"),
		cmpopts.SortSlices(func(a, b string) bool { return a < b }),
		cmpopts.SortSlices(func(a, b api.Association) bool { return fmt.Sprint(a.Key) < fmt.Sprint(b.Key) }),
	}
	for seed := range uint64(300) {
		want := loaded(t, randomDump(rand.New(rand.NewPCG(seed, 0))))
		if diff := cmp.Diff(want, loaded(t, writeDump("test", want)), anyOrder); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
	}
}
