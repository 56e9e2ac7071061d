// The cluster at a glance: now, or at any past moment.
import { amended, go, jobLink, link, momentOf } from "../address.js";
import { call, useLoaded } from "../api.js";
import { amount, localStamp, number, sum, time } from "../format.js";
import { html } from "../lib/preact.js";
import { Card, Figure, Gauge, Heading, Meter, Notice, shown, State, Table } from "../widgets.js";
import { NodeMap, totalsOf, useCluster } from "./nodes.js";
import { JobTable, unfinished, useQueue } from "./queue.js";

/** @import { Activity, Cluster, Column, IdleGPUs, Loaded, PageProps, Queue, Usage } from "../types.d.ts" */

const hour = 3600;
const topRows = 8;

/** @param {Queue | undefined} queue @param {string} state @param {string} [partition] */
const counted = (queue, state, partition) => sum(queue?.counts, (c) => (c.state === state && (!partition || c.partition === partition) ? c.jobs : 0));

/** @param {{cluster: Cluster, queue?: Queue, at?: string}} props */
function Partitions({ cluster, queue, at }) {
  const rows = cluster.config.partitions?.map((p) => ({ ...p, ...totalsOf((cluster.nodes ?? []).filter((n) => n.partitions?.includes(p.name))) }));
  /** @type {Column<NonNullable<typeof rows>[number]>[]} */
  const columns = [
    { title: "Partition", cell: (p) => html`<a href=${link("jobs", { partition: p.name, at })}>${p.name}</a>${p.default && html` <span class="faint">default</span>`}` },
    { title: "State", cell: (p) => html`<${State} state=${p.state} />` },
    { title: "Nodes in service", cell: (p) => html`<${Gauge} ...${p.nodes} />` },
    { title: "Cores", cell: (p) => html`<${Gauge} ...${p.cores} />` },
    { title: "GPUs", cell: (p) => html`<${Gauge} ...${p.gpus} />` },
    { title: "Memory", cell: (p) => html`<${Gauge} ...${p.memory} />` },
    { title: "Running", style: "number", cell: (p) => number(counted(queue, "RUNNING", p.name)) },
    { title: "Pending", style: "number", cell: (p) => number(counted(queue, "PENDING", p.name)) },
  ];
  return html`<${Table} columns=${columns} rows=${rows} empty="There are no partitions that you may see." />`;
}

/**
 * The core-hours and GPU-hours of each user or account, in the hours up to a moment.
 * @param {"user" | "account"} by @param {number} hours @param {number | undefined} until With none, now.
 */
function useHours(by, hours, until) {
  async function load() {
    const end = until ?? Math.ceil(Date.now() / 1000);
    /** @type {Usage} */
    const usage = await call("usage", { since: end - hours * hour, until: end, tres: ["cpu", "gres/gpu"], filter: {} });
    /** @type {Map<string, {name: string, cores: number, gpus: number}>} */
    const totals = new Map();
    for (const { [by]: name = "", seconds } of usage.rows ?? []) {
      const { cores = 0, gpus = 0 } = totals.get(name) ?? {};
      totals.set(name, { name, cores: cores + seconds[0] / hour, gpus: gpus + seconds[1] / hour });
    }
    return [...totals.values()];
  }
  return useLoaded(load, [by, until], until ? 0 : 30);
}

/** @param {{rows: {name: string, cores: number, gpus: number}[], by: "user" | "account", rank: "cores" | "gpus", empty: string}} props */
function Ranking({ rows, by, rank, empty }) {
  const top = rows.filter((row) => row[rank] > 0).sort((a, b) => b[rank] - a[rank]).slice(0, topRows);
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { title: by === "user" ? "User" : "Account", cell: (r) => html`<a href=${link("accounting", { [by]: r.name })}>${r.name || "(none)"}</a>` },
    { title: "Share", cell: (r) => html`<${Meter} value=${r[rank]} of=${top[0][rank]} tone=${rank === "gpus" ? "gpu" : "accent"} />` },
    { title: "Core-h", style: "number", cell: (r) => amount(r.cores) },
    { title: "GPU-h", style: "number", cell: (r) => amount(r.gpus) },
  ];
  return html`<${Table} columns=${columns} rows=${top} empty=${empty} />`;
}

/** The jobs that hold GPUs and leave them idle now. @param {{threshold: number}} props */
function IdleNow({ threshold }) {
  /** @type {Loaded<Activity>} */
  const activity = useLoaded(() => call("activity", {}), "now", 10);
  /** @type {Column<NonNullable<Activity["jobs"]>[number]>[]} */
  const columns = [
    { title: "Idle now", cell: (j) => html`<a href=${jobLink(j.job_id)}>${j.job_id}</a>` },
    { title: "User", cell: (j) => j.user },
    { title: "GPUs", style: "number", cell: (j) => amount(j.gpus ?? 0) },
  ];
  return shown(activity, ({ jobs }) => {
    const idle = jobs?.filter((j) => j.gpus && j.busy_gpus !== undefined && (100 * j.busy_gpus) / j.gpus < threshold);
    return html`<${Table} columns=${columns} rows=${idle?.slice(0, topRows / 2)} empty="No running job leaves its GPUs idle." />`;
  });
}

/** @param {{cluster: Cluster, until?: number}} props */
function Use({ cluster, until }) {
  const accounts = useHours("account", 1, until);
  const users = useHours("user", 7 * 24, until);
  const end = () => until ?? Math.ceil(Date.now() / 1000);
  /** @type {Loaded<IdleGPUs>} */
  const wasted = useLoaded(() => call("idle_gpus", { since: end() - 24 * hour, until: end(), by_user: true }), [until], until ? 0 : 60);
  /** @type {Column<NonNullable<IdleGPUs["rows"]>[number]>[]} */
  const columns = [{ title: "Last 24 hours", cell: (r) => r.user }, { title: "Idle of held GPU-h", cell: (r) => html`<${Gauge} value=${r.idle} of=${r.held} tone="wait" spell=${amount} />` }];
  return html`
    <div class="columns">
      <${Card} title="Use by account" aside="last hour">
        ${shown(accounts, (rows) => html`<${Ranking} rows=${rows} by="account" rank="cores" empty="Nothing ran in that hour." />`)}
      <//>
      <${Card} title="Top users by GPU-hours" aside="last 7 days">
        ${shown(users, (rows) => html`<${Ranking} rows=${rows} by="user" rank="gpus" empty="No job held a GPU in those days." />`)}
      <//>
      <${Card} title="Idle GPUs" aside="${number(totalsOf(cluster.nodes ?? []).freeGPUs)} unallocated">
        ${!until && html`<${IdleNow} threshold=${cluster.config.monitoring.idle_percent ?? 1} />`}
        ${shown(wasted, ({ rows }) => html`<${Table} columns=${columns} rows=${rows?.filter((r) => r.idle > 0).slice(0, topRows / 2)} empty="No idle hours were measured." />`)}
      <//>
    </div>`;
}

/** @param {{shownTime?: number}} props */
function TimeControl({ shownTime }) {
  /** @param {Event & {currentTarget: HTMLInputElement}} event */
  const pick = ({ currentTarget: { value } }) => value && go(amended({ at: new Date(value).getTime() }));
  /** @param {string} label @param {number} seconds */
  function step(label, seconds) {
    const move = () => {
      const to = ((shownTime ?? Date.now() / 1000) + seconds) * 1000;
      go(amended({ at: to < Date.now() ? Math.round(to) : undefined }));
    };
    return html`<button onClick=${move} disabled=${!shownTime && seconds > 0}>${label}</button>`;
  }
  return html`
    ${step("−1 h", -hour)}${step("−1 min", -60)}
    <input type="datetime-local" step="1" aria-label="Moment" key=${shownTime} defaultValue=${shownTime ? localStamp(shownTime * 1000) : ""} onBlur=${pick}
      onKeyDown=${(/** @type {KeyboardEvent & {currentTarget: HTMLInputElement}} */ event) => event.key === "Enter" && pick(event)} />
    ${step("+1 min", 60)}${step("+1 h", hour)}`;
}

/** @param {PageProps} props */
export function Dashboard({ params }) {
  const at = momentOf(params);
  const cluster = useCluster(at);
  const queue = useQueue({ filter: { states: unfinished }, order: "-id", limit: 10, at });
  const until = at && (cluster.data?.time ?? (at.millis ? at.millis / 1000 : undefined));
  /** @param {Cluster} data */
  function overview(data) {
    const totals = totalsOf(data.nodes ?? []);
    return html`
      <div class="figures">
        <${Figure} label="Nodes in service" ...${totals.nodes} /><${Figure} label="Cores in use" ...${totals.cores} /><${Figure} label="GPUs in use" ...${totals.gpus} />
        <${Figure} label="Running jobs" value=${counted(queue.data, "RUNNING")} /><${Figure} label="Pending jobs" value=${counted(queue.data, "PENDING")} />
      </div>
      <${Card} title="Node map" aside=${html`<a href=${link("nodes", params)}>All nodes</a>`}><${NodeMap} nodes=${data.nodes ?? []} at=${params.at} /><//>
      <${Card} title="Partitions"><${Partitions} cluster=${data} queue=${queue.data} at=${params.at} /><//>
      <${Use} cluster=${data} until=${until} />
      <${Card} title="Queue" aside=${html`<a href=${link("jobs", params)}>All jobs</a>`}>
        ${shown(queue, (jobs) => html`<${JobTable} queue=${jobs} empty="No job waits or runs." />`)}
      <//>`;
  }
  return html`
    <${Heading} title="Dashboard"><${TimeControl} shownTime=${until} /><//>
    ${at && html`<${Notice} tone="wait">This is the cluster as the log had it at ${time(until)}. <a href=${link("")}>Back to now</a><//>`}
    ${shown(cluster, overview)}`;
}
