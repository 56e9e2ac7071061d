// The live jobs. The gateway filters and sorts them, so a page is as quick with a long queue.
import { jobLink, link, listOf, momentOf } from "../address.js";
import { call, useLoaded } from "../api.js";
import { duration, gpusIn, jobLabel, jobStates, number, runTime } from "../format.js";
import { Filters } from "../forms.js";
import { html } from "../lib/preact.js";
import { Card, Heading, offsetHere, Pager, pageRows, shown, State, Table } from "../widgets.js";

/** @import { Column, Job, Loaded, Moment, PageProps, Queue } from "../types.d.ts" */

export const unfinished = ["PENDING", "RUNNING", "SUSPENDED", "CONFIGURING", "COMPLETING"];

/** @param {{at?: Moment} & Record<string, unknown>} request @returns {Loaded<Queue>} */
export const useQueue = (request) => useLoaded(() => call("queue", request), request, request.at ? 0 : 3);

/** @param {{queue: Queue, order?: string, empty: string}} props */
export function JobTable({ queue, order, empty }) {
  /** @type {Column<Job>[]} */
  const columns = [
    { title: "Job", order: "id", cell: (j) => html`<a href=${jobLink(j.job_id)}>${jobLabel(j)}</a>` },
    { title: "Name", cell: (j) => j.spec.name },
    { title: "User", cell: (j) => j.owner.user },
    { title: "Account", cell: (j) => j.spec.account },
    { title: "Partition", cell: (j) => j.partition },
    { title: "State", cell: (j) => html`<${State} state=${j.state} />` },
    { title: "Time", order: "start", style: "number", cell: (j) => (j.node_list ? duration(runTime(j, queue.time)) : "–") },
    { title: "Cores", order: "cpus", style: "number", cell: (j) => number(j.cpus) },
    { title: "GPUs", style: "number", cell: (j) => gpusIn(j.gres) || "–" },
    { title: "Priority", order: "priority", style: "number", cell: (j) => number(j.priority) },
    { title: "Nodes or reason", cell: (j) => j.node_list ?? html`<span class="faint">${j.reason}</span>` },
  ];
  return html`<${Table} columns=${columns} rows=${queue.jobs} order=${order} empty=${empty} />`;
}

/** @param {PageProps} props */
export function Jobs({ me, params }) {
  const { text, order = "-id", node } = params;
  const filter = { users: listOf(params.user), partitions: listOf(params.partition), states: listOf(params.state), nodes: node };
  const queue = useQueue({ filter, text, order, offset: offsetHere(), limit: pageRows, at: momentOf(params) });
  const fields = [
    { name: "text", label: "Name, user or account" }, { name: "user", label: "Users" }, { name: "partition", label: "Partitions" },
    { name: "state", label: "State", options: ["", ...jobStates] }, { name: "node", label: "Nodes", hint: "n[1-4]" },
  ];
  return html`
    <${Heading} title=${params.at ? "Jobs, at a past moment" : "Jobs"}>
      <a class="button" href=${link("jobs", { user: me.user })}>Mine</a><a class="button primary" href=${link("submit")}>Submit a job</a>
    <//>
    <${Card}><${Filters} fields=${fields} /><//>
    <${Card}>
      ${shown(queue, (data) => html`
        <${JobTable} queue=${data} order=${order} empty="No job in the queue matches. Accounting has those that ended a while ago." />
        <${Pager} total=${data.records} />`)}
    <//>`;
}
