// Searches history, and sums it up.
import { jobLink, queryOf } from "../address.js";
import { get, request, useLoaded } from "../api.js";
import { Chart } from "../chart.js";
import { amount, duration, jobStates, localStamp, number, time } from "../format.js";
import { Filters, useAction } from "../forms.js";
import { html } from "../lib/preact.js";
import { Card, Empty, Figure, Heading, offsetHere, Pager, pageRows, shown, State, Table } from "../widgets.js";

/** @import { Column, Loaded, PageProps, Search, SearchRow } from "../types.d.ts" */

const day = 86400;

const fields = [
  { name: "user", label: "Users" }, { name: "account", label: "Accounts" }, { name: "partition", label: "Partitions" },
  { name: "state", label: "State", options: ["", ...jobStates] }, { name: "name", label: "Name contains" },
  { name: "from", label: "From", type: "date" }, { name: "to", label: "To", type: "date" },
];

/** @type {Column<SearchRow>[]} */
const columns = [
  { title: "Job", order: "job_id", cell: (r) => html`<a href=${jobLink(r.job_id)}>${r.label}</a>` },
  { title: "Name", order: "name", cell: (r) => r.name },
  { title: "User", order: "user", cell: (r) => r.user },
  { title: "Account", order: "account", cell: (r) => r.account },
  { title: "Partition", order: "partition", cell: (r) => r.partition },
  { title: "State", order: "state", cell: (r) => html`<${State} state=${r.state} />` },
  { title: "Started", order: "start_time", cell: (r) => time(r.start_time) },
  { title: "Took", style: "number", cell: (r) => (r.start_time && r.end_time ? duration(r.end_time - r.start_time) : "–") },
  { title: "Cores", order: "cpus", style: "number", cell: (r) => number(r.cpus) },
  { title: "CPU-hours", order: "cpu_hours", style: "number", cell: (r) => amount(r.cpu_hours) },
  { title: "GPU-hours", order: "gpu_hours", style: "number", cell: (r) => amount(r.gpu_hours) },
];

/** @param {{days: NonNullable<Search["days"]>, field: "started" | "cpu_hours" | "gpu_hours", title: string, tone: string}} props */
function Daily({ days, field, title, tone }) {
  const series = [{ label: title, tone, values: days.map((d) => d[field]) }];
  return html`
    <${Card} title=${title} aside="each day">
      ${days.length ? html`<${Chart} daily times=${days.map((d) => d.start)} series=${series} spell=${amount} />` : html`<${Empty}>Nothing ran.<//>`}
    <//>`;
}

/** @param {string} query */
async function download(query) {
  const href = URL.createObjectURL(await (await request(`accounting.csv?${query}`)).blob());
  Object.assign(document.createElement("a"), { href, download: "jobs.csv" }).click();
  URL.revokeObjectURL(href);
}

/** @param {PageProps} props */
export function Accounting({ params }) {
  const date = (/** @type {number} */ daysAgo) => localStamp(Date.now() - daysAgo * day * 1000).slice(0, 10);
  const { user, account, partition, state, name, from = date(29), to = date(0), order = "-job_id" } = params;
  const midnight = (/** @type {string} */ text) => new Date(`${text}T00:00`).getTime() / 1000;
  const query = queryOf({ user, account, partition, state, name, since: midnight(from), until: midnight(to) + day, zone: -new Date().getTimezoneOffset() * 60 });
  const page = `accounting?${query}&${queryOf({ order, offset: offsetHere(), limit: pageRows })}`;
  /** @type {Loaded<Search>} */
  const found = useLoaded(() => get(page), page);
  const saving = useAction();
  return html`
    <${Heading} title="Accounting"><button disabled=${saving.busy} onClick=${() => saving.run(() => download(query))}>Export CSV</button><//>
    <${Card}><${Filters} fields=${fields} defaults=${{ from, to }} /><//>
    ${saving.notice}
    ${shown(found, ({ totals, days = [], rows }) => html`
      <div class="figures">
        <${Figure} label="Records" value=${totals.records} /><${Figure} label="Jobs" value=${totals.jobs} />
        <${Figure} label="CPU-hours" value=${totals.cpu_hours} spell=${amount} /><${Figure} label="GPU-hours" value=${totals.gpu_hours} spell=${amount} />
        <${Figure} label="Users" value=${totals.users} />
      </div>
      <div class="columns">
        <${Daily} days=${days} field="started" title="Jobs started" tone="good" />
        <${Daily} days=${days} field="cpu_hours" title="CPU-hours" tone="accent" />
        <${Daily} days=${days} field="gpu_hours" title="GPU-hours" tone="gpu" />
      </div>
      <${Card}><${Table} columns=${columns} rows=${rows} order=${order} empty="No job matches in this period." /><${Pager} total=${totals.records} /><//>`)}`;
}
