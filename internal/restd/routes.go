package restd

import (
	"strings"

	"github.com/sluice-hpc/sluice/internal/slurmdata"
)

// The first elements of paths.
const (
	controller = "slurm"
	database   = "slurmdb"
	utilities  = "util"
)

// route is one method on one path. The same row serves every version, and describes itself for OpenAPI.
type route struct {
	slurmdata.Span
	method, area string
	// path follows the version. It may end in a {name}, or in a slash that is optional.
	path, summary string
	run           func(*call) (values, error)
	parameters    []parameter
	// body describes what is posted, and parts what comes back.
	body  func(slurmdata.Version) slurmdata.Schema
	parts []slurmdata.AnyPart
	// listing marks a list that is polled: it is conditional, shared and paced.
	listing bool
}

func (r *route) match(area, path string) (name string, matches bool) {
	prefix, _, named := strings.Cut(strings.TrimSuffix(r.path, "/"), "{")
	name, matches = strings.CutPrefix(path, prefix)
	return name, matches && area == r.area && named == (name != "") && !strings.Contains(name, "/")
}

// on makes a route from a line such as "GET slurm/jobs/".
func on(line, summary string, run func(*call) (values, error), parts ...slurmdata.AnyPart) route {
	method, path, _ := strings.Cut(line, " ")
	area, path, _ := strings.Cut(path, "/")
	return route{method: method, area: area, path: path, summary: summary, run: run, parts: parts}
}

func (r route) since(v slurmdata.Version) route      { r.First = v; return r }
func (r route) asking(parameters ...parameter) route { r.parameters = parameters; return r }
func (r route) polled() route                        { r.listing = true; return r }

func (r route) taking(body func(slurmdata.Version) slurmdata.Schema) route { r.body = body; return r }

func routes() []route { return append(controllerRoutes(), databaseRoutes()...) }

func controllerRoutes() []route {
	const v37, v38, v42, v43, v44 = slurmdata.V37, slurmdata.V38, slurmdata.V42, slurmdata.V43, slurmdata.V44
	updated, backfilled, live, jobs := slurmdata.LastUpdate, slurmdata.LastBackfill, liveParameters(), liveParameters(jobParameters()...)
	return []route{
		on("GET slurm/ping/", "See whether the cluster answers", (*call).ping, slurmdata.Pings),
		on("GET slurm/diag/", "Get the scheduler's statistics", (*call).diag, slurmdata.Statistics),
		on("GET slurm/reconfigure/", "Read slurm.conf again", (*call).reconfigure).since(v42),
		on("GET slurm/licenses/", "List licences", (*call).licenses, slurmdata.Licenses, updated).since(v38).polled(),
		on("GET slurm/shares", "List the fair-share tree", (*call).listShares, slurmdata.Shares).since(v42).asking(
			listed("accounts", "only these accounts", func(q *query) *[]string { return &q.shares.Accounts }),
			listed("users", "only these users", func(q *query) *[]string { return &q.shares.Users })),

		on("GET slurm/jobs/", "List live jobs", (*call).listJobs, slurmdata.Jobs, updated, backfilled).asking(jobs...).polled(),
		on("GET slurm/jobs/state/", "List only their states", (*call).jobStates, slurmdata.JobStates, updated, backfilled).since(v42).asking(jobs...).polled(),
		on("DELETE slurm/jobs/", "Cancel or signal the jobs that match", (*call).killJobs, slurmdata.KillStatus).since(v42).taking(schemaOf(killMembers)),
		on("POST slurm/job/submit", "Submit a job", (*call).submit, slurmdata.SubmittedID, slurmdata.SubmittedStep, slurmdata.SubmitMessage).taking(submissionSchema),
		on("GET slurm/job/{job_id}", "Describe a job, or the tasks of an array", (*call).showJob, slurmdata.Jobs, updated, backfilled).asking(live...),
		on("POST slurm/job/{job_id}", "Change, hold or release a job", (*call).updateJob, slurmdata.UpdateResults).taking(jobSchema),
		on("DELETE slurm/job/{job_id}", "Cancel or signal a job", (*call).killJob, slurmdata.KillStatus).asking(
			parameter{names: "signal", help: "send this signal in place of cancelling", set: func(q *query, name string) error { q.signal = name; return nil }},
			flagsParameter("BATCH_JOB, FULL_JOB or HURRY, as scancel's options")),
		on("GET slurm/resources/{job_id}", "Say what a job holds on each node", (*call).layout, slurmdata.Layout).since(v44),

		on("GET slurm/nodes/", "List nodes", (*call).listNodes, slurmdata.Nodes, updated).asking(nodeParameters()...).polled(),
		on("POST slurm/nodes/", "Change nodes", (*call).updateNodes).since(v42).taking(schemaOf(nodeMembers)),
		on("GET slurm/node/{node_name}", "Describe a node", (*call).listNodes, slurmdata.Nodes, updated).asking(live...),
		on("POST slurm/node/{node_name}", "Change a node", (*call).updateNodes).since(v42).taking(schemaOf(nodeMembers)),
		on("DELETE slurm/node/{node_name}", "Delete a dynamic node", (*call).deleteNode).since(v42),
		on("POST slurm/new/node/", "Add dynamic nodes", (*call).createNodes).since(v44).taking(schemaOf(single("node_conf"))),

		on("GET slurm/partitions/", "List partitions", (*call).listPartitions, slurmdata.Partitions, updated).asking(live...).polled(),
		on("GET slurm/partition/{partition_name}", "Describe a partition", (*call).listPartitions, slurmdata.Partitions, updated).asking(live...),

		on("GET slurm/reservations/", "List reservations", (*call).listReservations, slurmdata.Reservations, updated).since(v37).asking(live...).polled(),
		on("POST slurm/reservations/", "Create or change reservations", (*call).setReservations, slurmdata.ChangedReservations).since(v43).taking(reservationsSchema),
		on("POST slurm/reservation", "Create or change one", (*call).setReservation, slurmdata.ChangedReservations).since(v43).taking(schemaOf(reservationMembers)),
		on("GET slurm/reservation/{reservation_name}", "Describe a reservation", (*call).listReservations, slurmdata.Reservations, updated).since(v37).asking(live...),
		on("DELETE slurm/reservation/{reservation_name}", "Delete a reservation", (*call).deleteReservation).since(v42),

		on("POST util/hostnames", "Expand a hostlist", (*call).expandHosts, slurmdata.Hostnames).since(v44).taking(schemaOf(single("hostlist"))),
		on("POST util/hostlist", "Fold names into a hostlist", (*call).foldHosts, foldedHosts).since(v44).taking(schemaOf(hostMembers)),
	}
}

func databaseRoutes() []route {
	accounts, users, associations := slurmdata.Accounts, slurmdata.Users, slurmdata.Associations
	qos, wckeys, clusters := slurmdata.QOSList, slurmdata.WCKeys, slurmdata.Clusters
	config := []slurmdata.AnyPart{clusters, slurmdata.ConfigTRES, accounts, users, qos, wckeys, associations}
	post := func(path string, part slurmdata.AnyPart) route {
		return on("POST slurmdb/"+path, "Add or change "+strings.TrimSuffix(path, "/"), func(c *call) (values, error) { return nil, c.post(part) }).taking(schemaWith(part))
	}
	return []route{
		on("GET slurmdb/ping/", "See whether accounting answers", (*call).pingDatabase, slurmdata.DatabasePings).since(slurmdata.V42),
		on("GET slurmdb/diag/", "Say since when it has run", (*call).diagDatabase, slurmdata.DatabaseStatistics),
		on("GET slurmdb/jobs/", "Search the history of jobs", (*call).listHistory, slurmdata.History).asking(historyParameters()...),
		on("GET slurmdb/job/{job_id}", "Get a job's record", (*call).showHistory, slurmdata.History),
		on("GET slurmdb/config", "List all records", (*call).config, config...).polled(),
		on("POST slurmdb/config", "Add or change records of all kinds", func(c *call) (values, error) { return nil, c.post(config...) }).taking(schemaWith(config...)),
		on("GET slurmdb/tres/", "List what is counted", reading((*call).tres), slurmdata.TRES).polled(),
		post("tres/", slurmdata.TRES),

		on("GET slurmdb/accounts/", "List accounts", reading((*call).accounts), accounts).asking(accountParameters()...).polled(),
		on("GET slurmdb/account/{account_name}", "Describe an account", reading((*call).accounts), accounts).asking(accountParameters()...),
		on("DELETE slurmdb/account/{account_name}", "Delete an account, and all beneath it", (*call).deleteAccount, removedAccounts),
		post("accounts/", accounts),
		on("POST slurmdb/accounts_association/", "Add accounts, as sacctmgr does", (*call).addAccounts, addedAccounts).since(slurmdata.V42).taking(additionSchema("account")),

		on("GET slurmdb/users/", "List users", reading((*call).users), users).asking(userParameters()...).polled(),
		on("GET slurmdb/user/{name}", "Describe a user", reading((*call).users), users).asking(userParameters()...),
		on("DELETE slurmdb/user/{name}", "Delete a user", (*call).deleteUser),
		post("users/", users),
		on("POST slurmdb/users_association/", "Add users to accounts, as sacctmgr does", (*call).addUsers, addedUsers).since(slurmdata.V42).taking(additionSchema("user")),

		on("GET slurmdb/associations/", "List associations", reading((*call).associations), associations).asking(associationParameters()...).polled(),
		on("GET slurmdb/association/", "The same", reading((*call).associations), associations).asking(associationParameters()...),
		on("DELETE slurmdb/associations/", "Delete the associations that match", reading((*call).deleteAssociations), removedAssociations).asking(associationParameters()...),
		on("DELETE slurmdb/association/", "Delete the one that matches", reading((*call).deleteAssociations), removedAssociations).asking(associationParameters()...),
		post("associations/", associations),

		on("GET slurmdb/qos/", "List QOS", reading((*call).qos), qos).asking(qosParameters()...).polled(),
		on("GET slurmdb/qos/{qos}", "Describe a QOS", reading((*call).qos), qos),
		on("DELETE slurmdb/qos/{qos}", "Delete a QOS", (*call).deleteQOS, removedQOS),
		post("qos/", qos),

		on("GET slurmdb/wckeys/", "List wckeys", reading((*call).wckeys), wckeys).asking(wckeyParameters()...).polled(),
		on("GET slurmdb/wckey/{id}", "Describe the wckeys with an id or a name", reading((*call).wckeys), wckeys),
		on("DELETE slurmdb/wckey/{id}", "Delete them", reading((*call).deleteWCKeys), removedWCKeys),
		post("wckeys/", wckeys),

		on("GET slurmdb/clusters/", "List clusters", reading((*call).clusters), clusters).polled(),
		on("GET slurmdb/cluster/{cluster_name}", "Describe a cluster", reading((*call).clusters), clusters),
		on("DELETE slurmdb/cluster/{cluster_name}", "Forget another cluster", (*call).deleteCluster, removedClusters),
		post("clusters/", clusters),
	}
}
