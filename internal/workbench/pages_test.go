package workbench_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestPages(t *testing.T) {
	s := startSite(t)
	link := s.Run("sluice", "web")
	b := newTab(t, link)
	for _, story := range []struct {
		name string
		tell func(*site, *tab)
	}{
		{"dashboard", dashboard}, {"keyboard and theme", keyboardAndTheme}, {"jobs", jobs}, {"job", job}, {"submit", submit}, {"accounting", accounting},
		{"nodes and audit", nodesAndAudit}, {"management", management}, {"generator", generator}, {"glideins", glideins},
	} {
		t.Run(story.name, func(t *testing.T) { story.tell(s, &tab{t, b.ctx, b.downloads}) })
	}
	t.Run("an ordinary user", func(t *testing.T) { ordinaryUser(s, &tab{t, b.ctx, b.downloads}, link) })
}

func dashboard(_ *site, b *tab) {
	b.see("aurora", `GPUs in use \d+ ?of`, "batch default Up", "Use by account .* climate", "Top users by GPU-hours .* user04", "Idle now User GPUs 100002", "Queue .* train-large")
	b.await(`document.querySelectorAll("a.node").length >= 5 && !location.hash.includes("login")`)
	b.picture("dashboard")
}

func keyboardAndTheme(s *site, b *tab) {
	const background = "getComputedStyle(document.body).backgroundColor"
	light := b.eval(background)
	b.press("Theme")
	b.await(background+" !== %s", light)
	b.picture("dashboard-dark")
	b.press("Theme")
	b.do(chromedp.KeyEvent("4"))
	b.see("Export CSV")
	b.do(chromedp.KeyEvent("/"))
	b.await(`document.activeElement.id === "find" && (document.activeElement.value = %s, true)`, s.waiting)
	b.do(chromedp.KeyEvent("\r"))
	b.see(s.waiting + " train-large")
	b.open("#/nowhere")
	b.see("no such page")
	b.open("#/job/999999")
	b.see("There is no job 999999")
}

func jobs(s *site, b *tab) {
	b.open("#/jobs")
	b.await(`[...document.querySelectorAll("td")].some((cell) => cell.textContent === %s)`, hostile)
	b.await(`!document.querySelector("main img") && document.title.startsWith("Jobs")`)
	b.picture("jobs")
	many := slices.Repeat([]api.JobRequest{{Script: "#!/bin/sh", Name: "sweep", Hold: true}}, 120)
	_, err := s.Client().Submit(b.t.Context(), many...)
	b.check(err)
	b.fill("text", "SWEEP")
	b.press("Search")
	b.see("1–50 of 120")
	b.press("Last")
	b.see("101–120 of 120")
	b.do(chromedp.Reload())
	b.see("101–120 of 120")
	s.Run("scancel", "-n", "sweep")
	b.open("#/jobs?text=no-such-name")
	b.see("No job in the queue matches")
	b.open("#/jobs?node=n[")
	b.see("Invalid node name")
}

func job(s *site, b *tab) {
	b.open("#/job/" + s.waiting)
	b.see("Why it waits", "Timeline .*submitted job "+s.waiting, "In gpu")
	b.picture("job-pending")
	b.press("Hold")
	b.see("Timeline .*held job")
	b.press("Release")
	b.see("Timeline .*released job")
	b.open("#/job/" + s.training)
	b.see("Running", "8 cores, .*1 GPU")
	for _, chart := range []string{"GPU", "CPU", "Memory"} {
		b.await(`Boolean(document.querySelector(%s))`, fmt.Sprintf("[aria-label=%q] canvas", chart))
	}
	b.see("Network")
	b.picture("job-running")
	b.open("#/job/17")
	b.see("Started", "no samples")
	b.eval(`import("./format.js").then(({ runTime }) => (window.ran = runTime({ state: "SUSPENDED", node_list: "n1", start_time: 100, suspend_time: 130, suspended_seconds: 10 }, 900)))`)
	b.await(`"ran" in window`)
	if ran := b.eval("ran"); ran != "20" {
		b.t.Errorf("a job that was suspended after 20 s has run for %s", ran)
	}
}

func submit(s *site, b *tab) {
	b.open("#/submit")
	b.fill("script", "#!/bin/sh\n#SBATCH --nodefile=/etc/passwd\n")
	b.press("Submit")
	b.see("--nodefile needs sbatch itself")
	b.picture("submit")
	b.fill("script", "#!/bin/sh\n#SBATCH -J from-the-web -c 2 -o /dev/null -D /\nsleep 999\n")
	b.press("Submit")
	b.see("from-the-web Running", "2 cores")
	b.press("Cancel")
	b.press("Cancel the job")
	b.see("from-the-web Cancelled")
	if state := s.Run("sacct", "-nXP", "-o", "state", "--name", "from-the-web"); !strings.HasPrefix(state, "CANCELLED") {
		b.t.Errorf("sacct has the job as %q", state)
	}
}

func accounting(s *site, b *tab) {
	b.open("#/accounting")
	b.see(`Records 3,\d+ Jobs 3,\d+ CPU-hours [\d,]+ GPU-hours [\d,]+ Users 13`)
	b.await(`document.querySelectorAll("canvas").length === 3`)
	b.press("GPU-hours")
	b.await(`document.querySelector("[aria-sort=descending]")?.innerText.startsWith("GPU-hours")`)
	b.picture("accounting")

	found := s.HTTP(s.Token(), "GET /sluice/v1/accounting?user=user01,user05,user09&zone=19800&limit=1", "")
	var reply api.SearchReply
	b.check(json.Unmarshal([]byte(found.Body), &reply))
	daily, started := 0.0, uint64(0)
	for _, day := range reply.Days {
		daily, started = daily+day.CPUHours, started+day.Started
	}
	if want := float64(s.coreSeconds) / 3600; math.Abs(reply.Totals.CPUHours-want) > 0.01 || math.Abs(daily-want) > 0.01 || started != reply.Totals.Jobs {
		b.t.Errorf("want %.2f CPU-hours; the total is %+v, and the days have %.2f and %d jobs", want, reply.Totals, daily, started)
	}

	b.fill("name", "'); DROP")
	b.press("Search")
	b.see("Records 1 ")
	b.press("Export CSV")
	var text []byte
	clustertest.Await(b.t, "the download", func() bool {
		text, _ = os.ReadFile(filepath.Join(b.downloads, "jobs.csv"))
		return len(text) > 0
	})
	if rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll(); err != nil || len(rows) != 2 || rows[1][1] != "'"+hostile {
		b.t.Errorf("the export has %q: %v", rows, err)
	}
	b.fill("name", "", "user", "nobody-at-all")
	b.press("Search")
	b.see("No job matches")
}

func nodesAndAudit(s *site, b *tab) {
	b.open("#/nodes")
	b.press("Drain c02")
	b.fill("reason", "a <b>new</b> disk")
	b.press("Drain")
	b.see("c02 \\w+ Drain .* a <b>new</b> disk")
	b.picture("nodes")
	b.press("Resume c02")
	b.await(`!document.body.innerText.includes("new</b>")`)
	if down := s.Run("sinfo", "-hR"); down != "" {
		b.t.Errorf("sinfo still lists %s", down)
	}

	b.open("#/audit")
	b.see("job_submitted")
	b.picture("audit")
	b.fill("text", "NEW</b>")
	b.press("Search")
	b.await(`document.querySelectorAll("tbody tr").length === 1 && (document.querySelector("tbody a").click(), true)`)
	b.see("as the log had it")
	b.await(`document.querySelector("a.node.wait")?.title.includes("new</b> disk")`)
	b.picture("dashboard-past")
	b.press("Back to now")
	b.await(`Boolean(document.querySelector("a.node")) && !document.querySelector("a.node.wait")`)
}

func management(s *site, b *tab) {
	b.open("#/manage")
	b.press("New account")
	b.fill("name", "lasers", "Parent", "nowhere")
	b.press("Add")
	b.see("Parent account 'nowhere' doesn't exist")
	b.fill("Parent", "optics", "GrpTRES", "cpu=64,gres/gpu=2")
	b.press("Add")
	b.see("lasers optics")
	b.press("Edit lasers")
	b.fill("GrpTRES", "cpu=32", "MaxJobs", "5")
	b.picture("management")
	b.press("Save")
	b.see("lasers optics lasers 1 – 5 – cpu=32 Edit")
	b.press("QOS")
	b.press("New QOS")
	b.fill("name", "rush", "Priority", "50")
	b.press("Add")
	b.see("rush rush 50")
	b.press("Users")
	b.press("New user")
	b.fill("name", "ann", "account", "lasers", "QOS", "rush", "AdminLevel", "Operator")
	b.press("Add")
	b.see("ann lasers – Operator")
	if got := s.Run("sacctmgr", "-nP", "list", "associations", "user=ann", "format=account,qos,maxjobs"); got != "lasers|rush|5" {
		b.t.Errorf("sacctmgr has %q", got)
	}
	b.press("Delete ann")
	b.press("Delete")
	b.await(`!document.body.innerText.includes("Operator")`)
}

func generator(s *site, b *tab) {
	b.open("#/generator")
	b.see("You have saved none")
	b.fill("name", "smoke", "jobs", "6", "tasks", "two")
	b.press("Save")
	b.see("neither a number nor a range")
	b.fill("tasks", "1-2", "seconds", "0")
	b.press("Save")
	b.press("Run smoke")
	b.see("All have ended", "Completed 6 ?of 6")
	b.picture("generator")
	if saved := s.Run("sluice", "generate", "list"); !strings.Contains(saved, "smoke") {
		b.t.Errorf("the command lists %s", saved)
	}
	b.press("Delete smoke")
	b.see("You have saved none")
}

func glideins(s *site, b *tab) {
	b.open("#/glideins")
	b.see("There are no pools")
	b.press("New pool")
	b.fill("name", "osg", "max", "8", "interval", "1", "demand", "echo 3", "template", "#!/bin/sh\n#SBATCH -o /dev/null -D /\nexec sleep 999")
	b.press("Start")
	b.see("osg \\S+ 0 to 8 3 / 3")
	b.picture("glideins")
	b.press("Stop osg")
	b.press("Stop")
	b.see("There are no pools")
	clustertest.Await(b.t, "the pilots to go", func() bool { return s.Run("squeue", "-h", "-n", "glidein-osg") == "" })
}

func ordinaryUser(s *site, b *tab, usedLink string) {
	b.press("Log out")
	b.see("To log in")
	b.do(chromedp.Navigate(usedLink))
	b.see("link had been used")
	b.picture("login")
	b.do(chromedp.Navigate(s.Run("sluice", "web", "--user", "nobody")))
	b.see("nobody User", "train-large")
	b.open("#/audit")
	b.see("The whole log is for administrators")
	b.open("#/job/" + s.waiting)
	b.press("Hold")
	b.see("Access/permission denied")
	b.open("#/nodes")
	b.see("c01")
	b.await(`!document.querySelector("td button")`)

	private, err := os.OpenFile(s.ConfPath(), os.O_APPEND|os.O_WRONLY, 0)
	b.check(err)
	_, err = private.WriteString("PrivateData=jobs,usage\n")
	b.check(errors.Join(err, private.Close()))
	s.Run("scontrol", "reconfigure")
	b.open("#/jobs")
	b.see("No job in the queue matches")
	b.open("#/accounting")
	b.see("Records 0 ")
	if samples := s.HTTP(s.Token("username=nobody"), "POST /sluice/v1/call/samples", `{"job_id": `+s.training+`}`); samples.At("points") != "[]" {
		b.t.Errorf("another's samples were shown: %.200s", samples.Body)
	}
	s.Crash()
	b.open("#/jobs")
	b.see("The gateway cannot be reached")
}
