package scheduling_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/services/scheduling"
)

const sharedSite = `
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
MaxJobCount=1000000
AccountingStorageEnforce=limits,qos
AccountingStorageTRES=gres/gpu:a100
PriorityWeightFairShare=10000
PriorityWeightAge=1000
PriorityCalcPeriod=1
GresTypes=gpu
`

// load does what sacctmgr load would.
func (w *world) load(dump string) {
	w.t.Helper()
	changes, err := roster.ReadDump(strings.NewReader(dump))
	if err != nil {
		w.t.Fatal(err)
	}
	outcome, refusal := roster.Edit(w.state.Book(), w.state.Ledger().Catalog, policy.Rights{Level: api.Administrator}, &api.ChangeAccountsRequest{Changes: changes})
	if refusal != nil {
		w.t.Fatal(refusal)
	}
	w.facts(&outcome.Change)
}

// A bound is a limit, restated so that the test can count against it without the ledger.
type bound struct {
	// holder is the record of the dump that has it.
	holder, setting string
	most            int
	// group says which sum a job counts towards, or "" for none.
	group  func(*cluster.Job) string
	amount func(*cluster.Job) int
}

func (h history) bounds() []bound {
	all := func(*cluster.Job) string { return "all" }
	alone := func(j *cluster.Job) string { return fmt.Sprint(j.ID) }
	where := func(account, qos string, group func(*cluster.Job) string) func(*cluster.Job) string {
		return func(j *cluster.Job) string {
			if j.Spec.Account == account || j.Spec.QOS == qos {
				return group(j)
			}
			return ""
		}
	}
	user, account := func(j *cluster.Job) string { return j.Owner.User }, func(j *cluster.Job) string { return j.Spec.Account }
	one := func(*cluster.Job) int { return 1 }
	cpus := func(j *cluster.Job) int { return placement.SizeOf(j.Run.Shares).CPUs }
	mem := func(j *cluster.Job) int { return int(placement.SizeOf(j.Run.Shares).Mem) }
	a100s := func(j *cluster.Job) (count int) {
		for _, share := range j.Run.Shares {
			if share.Node != "n3" {
				count += int(gres.Total(placement.SizeOf([]api.Share{share}).Gres, api.GPU))
			}
		}
		return count
	}
	cpuMinutesLeft := func(j *cluster.Job) int { return cpus(j) * int(max(j.Limit()-h.state.Now(), 0)) / 60 }
	between := func(least, most int) int { return least + h.random.IntN(most-least+1) }
	return slices.DeleteFunc([]bound{
		{"dept", "GrpJobs=%d", between(2, 6), all, one},
		{"dept", "GrpTRES=gres/gpu:a100=%d", between(1, 3), all, a100s},
		{"dept", "MaxWall=%d", 10, alone, func(j *cluster.Job) int { return j.Spec.TimeLimit }},
		{"lab", "GrpTRES=cpu=%d", between(4, 9), where("lab", "", all), cpus},
		{"art", "GrpTRES=node=%d", between(1, 3), where("art", "", all), func(j *cluster.Job) int { return len(j.Run.Shares) }},
		{"lab", "MaxJobs=%d", between(1, 3), where("lab", "", user), one},
		{"art", "GrpTRESRunMins=cpu=%d", between(20, 90), where("art", "", all), cpuMinutesLeft},
		{"art", "MaxTRES=cpu=%d", between(2, 4), where("art", "", alone), cpus},
		{"fast", "MaxTRESPerUser=cpu=%d", between(2, 6), where("", "fast", user), cpus},
		{"fast", "MaxTRESPerAccount=mem=%d", between(300, 900), where("", "fast", account), mem},
		{"fast", "MaxJobsPerAccount=%d", between(1, 3), where("", "fast", account), one},
	}, func(bound) bool { return h.random.IntN(2) == 0 })
}

// capacities are the nodes' own bounds.
func (h history) capacities() (bounds []bound) {
	for _, node := range h.state.Config().Nodes {
		bounds = append(bounds, bound{node.Name, "CPUs=%d", node.CPUs, func(*cluster.Job) string { return "all" }, func(j *cluster.Job) int {
			return placement.SizeOf(slices.DeleteFunc(slices.Clone(j.Run.Shares), func(s api.Share) bool { return s.Node != node.Name })).CPUs
		}})
	}
	return bounds
}

func dumpWith(bounds []bound) string {
	of := map[string]string{}
	for _, b := range bounds {
		of[b.holder] += ":" + strings.Replace(fmt.Sprintf(b.setting, b.most), "gres/gpu:a100=", "'gres/gpu:a100=", 1)
		if strings.Contains(b.setting, "a100") {
			of[b.holder] += "'"
		}
	}
	return "QOS - fast" + of["fast"] + "\nParent - root\nAccount - dept:QOS=normal,fast" + of["dept"] +
		"\nParent - dept\nAccount - lab" + of["lab"] + "\nAccount - art" + of["art"] +
		"\nParent - lab\nUser - ann\nUser - bob\nParent - art\nUser - ann\nUser - bob\n"
}

// TestNoLimitIsEverExceeded has arrays, backfill, preemption and a reservation all start jobs under random limits.
func TestNoLimitIsEverExceeded(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := history{random: rand.New(rand.NewPCG(seed, 0))}
			h.world = newWorld(t, sharedSite+"PreemptType=preempt/partition_prio PreemptMode="+pick(h, "REQUEUE", "CANCEL", "SUSPEND,GANG")+`
NodeName=n[1-2] CPUs=4 RealMemory=1000 Gres=gpu:a100:2
NodeName=n3 CPUs=6 RealMemory=1000 Gres=gpu:t4:2
PartitionName=main Nodes=ALL Default=YES GraceTime=20
PartitionName=side Nodes=n2 MaxCPUsPerNode=2
PartitionName=urgent Nodes=ALL PriorityTier=2`)
			bounds := h.bounds()
			h.load(dumpWith(bounds))
			bounds = append(bounds, h.capacities()...)
			h.facts(&events.ReservationDefined{Reservation: api.Reservation{
				Name: "class", ID: 1, StartTime: h.now.Unix() + 600, EndTime: h.now.Unix() + 1500, Nodes: "n1", Users: []string{"ann"},
			}})
			started := 0
			for range 150 {
				if h.random.IntN(3) == 0 {
					h.propose()
				}
				round := h.decide()
				h.useSharedSite()
				h.commit(round)
				h.checkBounds(bounds)
				started = max(started, len(h.running()))
			}
			if h.checkReplay(); started == 0 {
				t.Error("no job ever ran")
			}
		})
	}
}

func (h history) useSharedSite() {
	switch running := h.running(); h.random.IntN(5) {
	case 0, 1:
		h.offer(pick(h, "ann", "bob"), api.JobRequest{ //nolint:errcheck // Some jobs ask for more than there is.
			Account: pick(h, "lab", "art"), QOS: pick(h, "normal", "fast"), Partition: pick(h, "main", "main", "side,main", "urgent"),
			Ntasks: pick(h, 1, 1, 2, 5), GPUs: pick[api.Value](h, "", "", "1", "a100:1", "t4:1"), Exclusive: h.random.IntN(8) == 0,
			Array: pick[api.Value](h, "", "", "1-4"), Time: pick[api.Value](h, "2", "10", "20"), Reservation: pick(h, "", "", "", "", "class"),
		})
	case 2:
		if len(running) > 0 {
			h.end(pick(h, running...).ID, pick(h, success, stopped))
		}
	case 3:
		// As in a live cluster, scheduling gets a round whenever a job reaches its limit.
		later := h.now.Unix() + h.random.Int64N(90)
		for _, job := range running {
			if job.State == api.Running {
				later = min(later, max(job.Limit(), h.now.Unix()))
			}
		}
		h.now = time.Unix(later, 0)
	}
}

func (h history) checkBounds(bounds []bound) {
	for _, b := range bounds {
		sums := map[string]int{}
		for job := range h.state.Jobs() {
			// A run that has ended uses nothing, though its job has yet to be told.
			if job.State != api.Running || job.Run.End != nil {
				continue
			}
			if group := b.group(job); group != "" {
				if sums[group] += b.amount(job); sums[group] > b.most {
					h.t.Fatalf("%s has "+b.setting+", and %s uses %d: %s", b.holder, b.most, group, sums[group], h.queue())
				}
			}
		}
	}
}

// TestBackfillNeverDelaysAReservedStart promises the first job in line its planned start, and lets others arrive and end early.
func TestBackfillNeverDelaysAReservedStart(t *testing.T) {
	backfilled := 0
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := history{random: rand.New(rand.NewPCG(seed, 0))}
			h.world = newWorld(t, "SelectTypeParameters=CR_CPU_Memory SchedulerParameters="+pick(h, "bf_resolution=1", "bf_resolution=300", "bf_reservations=1")+`
NodeName=n[1-3] CPUs=4 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES DefMemPerCPU=100`)
			promised := map[uint64]int64{}
			for range 200 {
				h.comeAndGo()
				slots := backfill.Plan(h.state.BackfillInput(h.now.Unix(), 100))
				if len(slots) > 0 && promised[slots[0].Job] == 0 {
					promised[slots[0].Job] = slots[0].Start
				}
				h.core.Proposals, _ = scheduling.Divide(slots, h.now.Unix())
				backfilled += len(h.core.Proposals)
				h.settle()
				for id, start := range promised {
					if job := h.state.Job(id); job != nil && job.State == api.Pending && start <= h.now.Unix() {
						t.Fatalf("job %d was to start %d s ago: %s", id, h.now.Unix()-start, h.queue())
					}
				}
				h.now = h.now.Add(time.Minute)
			}
		})
	}
	if backfilled == 0 {
		t.Error("no job was ever backfilled")
	}
}

// comeAndGo ends the jobs that are due and a few that are not, and may submit one.
func (h history) comeAndGo() {
	for _, job := range h.running() {
		if job.Run.End == nil && (job.Limit() <= h.now.Unix() || h.random.IntN(30) == 0) {
			h.end(job.ID, success)
		}
	}
	if h.random.IntN(2) == 0 {
		h.submit(api.JobRequest{Ntasks: pick(h, 1, 1, 2, 3, 7, 12), MemPerCPU: pick[api.Value](h, "", "250"), Time: pick[api.Value](h, "1", "3", "10", "30")})
	}
	h.settle()
}

// crowd has 100,000 jobs from 1,000 users in 50 accounts wait for 1,000 nodes, under fair share and three limits.
func crowd(b *testing.B) history {
	h := history{newWorld(b, sharedSite+"SchedulerParameters=bf_max_job_test=10000\nNodeName=n[1-1000] CPUs=8 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES"), rand.New(rand.NewPCG(1, 0))}
	h.unchecked = true
	dump := "QOS - normal:MaxTRESPerUser=cpu=32\n"
	for account := range 50 {
		dump += fmt.Sprintf("Parent - root\nAccount - a%d:Fairshare=%d:GrpTRES=cpu=400:MaxJobs=10\nParent - a%d\n", account, 1+account%5, account)
		for user := range 20 {
			dump += fmt.Sprintf("User - u%d\n", account*20+user)
		}
	}
	h.load(dump)
	for h.state.Counts.Pending < 100_000 {
		for range 1000 {
			h.submitToCrowd()
		}
		h.pass(time.Second)
	}
	return h
}

func (h history) submitToCrowd() {
	job := api.JobRequest{CPUsPerTask: 1 + h.random.IntN(6), Time: api.Value(fmt.Sprint(60 + h.random.IntN(180)))}
	if _, refusal := h.offer(fmt.Sprint("u", h.random.IntN(1000)), job); refusal != nil {
		h.t.Fatal(refusal)
	}
}

// BenchmarkRefillUnderPolicy ends a node's jobs, and schedules until nothing more can start. A tenth of a
// second passes each time, so fair shares are worked out anew in every 600th.
func BenchmarkRefillUnderPolicy(b *testing.B) {
	h := crowd(b)
	var times []time.Duration
	for b.Loop() {
		began := time.Now()
		for _, job := range slices.Collect(pick(h, h.state.Nodes...).OpenRuns()) {
			h.end(job.ID, success)
		}
		h.pass(100 * time.Millisecond)
		times = append(times, time.Since(began))
		for h.state.Counts.Pending < 100_000 {
			h.submitToCrowd()
		}
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "max-ms")
}

// BenchmarkBackfillUnderPolicy picks the best 10,000 jobs that their limits allow, and plans them.
func BenchmarkBackfillUnderPolicy(b *testing.B) {
	h := crowd(b)
	for b.Loop() {
		input := h.state.BackfillInput(h.now.Unix(), 10_000)
		b.ReportMetric(float64(len(input.Jobs)), "jobs")
		b.ReportMetric(float64(len(backfill.Plan(input))), "slots")
	}
}
