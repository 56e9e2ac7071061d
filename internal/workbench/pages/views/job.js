// One job, live or long gone.
import { link } from "../address.js";
import { call, changeJobs, useLoaded } from "../api.js";
import { Chart } from "../chart.js";
import { amount, bytes, counted, duration, gpusIn, isActive, jobLabel, mebibytes, runTime, time } from "../format.js";
import { useAction, useDialog } from "../forms.js";
import { html } from "../lib/preact.js";
import { Card, Empty, Facts, Heading, Notice, shown, State } from "../widgets.js";
import { readLog } from "./audit.js";

/** @import { Job, Loaded, PageProps, SamplePoint, Visitor, Why } from "../types.d.ts" */

/** Of an array's tasks, it takes the one that has the id itself. @param {string} id @returns {Promise<{job: Job, now: number}>} */
async function findJob(id) {
  const filter = { ids: [id] };
  const live = await call("jobs", { filter });
  const past = live.jobs.length ? undefined : await call("history", { filter });
  /** @type {Job[]} */
  const jobs = past ? (past.records ?? []).map((/** @type {{job: Job}} */ record) => record.job) : live.jobs;
  if (!jobs.length) throw new Error(`There is no job ${id} that you may see.`);
  return { job: jobs.find(({ job_id }) => String(job_id) === id) ?? jobs[0], now: live.time };
}

/** The id that means this record, and no other task of its array. @param {Job} job */
const exactID = (job) => (job.array?.tasks ? String(job.job_id) : jobLabel(job));

/** @param {{job: Job}} props */
function Waiting({ job }) {
  /** @type {Loaded<Why>} */
  const why = useLoaded(() => call("why", { job_id: exactID(job) }), [job.job_id, job.reason], 10);
  return shown(why, ({ cause, expected_start, partitions = [], advice = [] }) => html`
    <${Notice} tone="wait">${cause}<//>
    <${Facts} facts=${[
      ["Expected start", expected_start && time(expected_start)],
      ...partitions.map((p) => [`In ${p.partition}`, [`${counted(p.ahead, "job")} ahead`, ...(p.nodes ?? []).map((n) => `${counted(n.count, "node")}: ${n.cause ?? "could take a part"}`)].join("; ")]),
      ...advice.map(({ text, command }) => ["To start sooner", html`${text} ${command && html`<code>${command}</code>`}`]),
    ]} />`);
}

/** @param {{job: Job}} props */
function Timeline({ job }) {
  const log = useLoaded(() => readLog({ job: exactID(job) }), [job.job_id, job.state, job.priority === undefined]);
  return shown(log, ({ events, next }) => html`
    ${events.length
      ? html`<ol class="timeline">${events.map((e) => html`<li><a href=${link("", { at: `s${e.sequence}` })}>${time(e.millis / 1000)}</a><div>${e.text}</div></li>`)}</ol>`
      : html`<${Empty}>The log has nothing about this job.<//>`}
    ${next && html`<a href=${link("audit", { job: exactID(job) })}>There is more in the audit log</a>`}`);
}

const rate = (/** @type {number} */ n) => `${bytes(n)}/s`;

const charts = [
  { title: "GPU", spell: amount, lines: [["busy_gpus", "Busy GPUs", "gpu"]] },
  { title: "GPU memory", spell: bytes, lines: [["gpu_mem_bytes", "In use", "gpu"]] },
  { title: "CPU", spell: amount, lines: [["cpus", "Busy cores", "accent"]] },
  { title: "Memory", spell: bytes, lines: [["mem_bytes", "In use", "good"]] },
  { title: "Network", spell: rate, lines: [["in_rate", "Received", "accent"], ["out_rate", "Sent", "wait"]] },
];

/** @param {{job: Job}} props */
function Charts({ job }) {
  /** @type {Loaded<{points: SamplePoint[]}>} */
  const samples = useLoaded(() => call("samples", { job_id: job.job_id }), job.job_id, isActive(job) ? 5 : 0);
  /** @param {SamplePoint[]} points @param {(typeof charts)[number]} chart */
  function card(points, { title, spell, lines }) {
    const series = lines.map(([field, label, tone]) => ({ label, tone, values: points.map((point) => point[field] ?? null) }));
    const measured = series.some(({ values }) => values.some((value) => value !== null));
    return html`<${Card} title=${title}>${measured ? html`<${Chart} times=${points.map((p) => p.time)} series=${series} spell=${spell} />` : html`<${Empty}>This was not measured.<//>`}<//>`;
  }
  return shown(samples, ({ points }) =>
    points.length
      ? html`<div class="columns wide">${charts.filter(({ title }) => job.gres?.length || !title.startsWith("GPU")).map((chart) => card(points, chart))}</div>`
      : html`<${Card} title="Use over time"><${Empty}>There are no samples: the job is too short or too old, or has only just begun.<//><//>`);
}

/** @param {Job} job @param {number} now */
function factsOf(job, now) {
  const { spec, exit } = job;
  const ended = job.state !== "PENDING" && !isActive(job);
  const size = [counted(job.nodes, "node"), counted(job.cpus, "core"), job.mem && mebibytes(job.mem), gpusIn(job.gres) && counted(gpusIn(job.gres), "GPU")];
  return [
    ["User", job.owner.user], ["Account", spec.account], ["Partition", job.partition], ["QOS", spec.qos],
    ["Size", size.filter(Boolean).join(", ")], ["Nodes", job.node_list], ["Submitted", time(job.submit_time)],
    ["Started", job.node_list && time(job.start_time)], ["Ended", ended && time(job.end_time)],
    ["Time", `${duration(runTime(job, now))}${(spec.time_limit ?? 0) > 0 ? ` of ${duration((spec.time_limit ?? 0) * 60)}` : ""}`],
    ["Exit", ended && (exit?.signal ? `signal ${exit.signal}` : String(exit?.code ?? 0))], ["Restarts", job.restarts], ["Waits for", job.dependency],
    ["Folder", spec.work_dir], ["Output", spec.output], ["Comment", spec.comment], ["Note", job.system_comment],
    ["Command", spec.submit_line && html`<code>${spec.submit_line}</code>`],
  ];
}

/** @param {{job: Job, now: number, me: Visitor, reload: () => void}} props */
function Details({ job, now, me, reload }) {
  const action = useAction(reload);
  const { ask, dialog } = useDialog(reload);
  const filter = { ids: [jobLabel(job)] };
  const pending = job.state === "PENDING";
  const [label, verb] = job.priority ? ["Hold", job.owner.user === me.user ? "uhold" : "hold"] : ["Release", "release"];
  const cancel = () => ask({ title: `Cancel job ${jobLabel(job)}?`, verb: "Cancel the job", save: () => changeJobs("cancel", { filter }) });
  return html`
    <${Heading} title=${html`<span class="faint">${jobLabel(job)}</span> ${job.spec.name}`}>
      <${State} state=${job.state} />
      ${pending && html`<button disabled=${action.busy} onClick=${() => action.run(() => changeJobs("control", { action: verb, filter }))}>${label}</button>`}
      ${(pending || isActive(job)) && html`<button class="danger" onClick=${cancel}>Cancel</button>`}
    <//>
    ${action.notice}${dialog}
    ${pending && html`<${Card} title="Why it waits"><${Waiting} job=${job} /><//>`}
    <div class="columns wide">
      <${Card} title="Details"><${Facts} facts=${factsOf(job, now)} /><//>
      <${Card} title="Timeline">
        ${job.owner.user === me.user || me.level === "Administrator" ? html`<${Timeline} job=${job} />` : html`<${Empty}>A job's log is for its owner and administrators.<//>`}
      <//>
    </div>
    ${job.node_list && html`<${Charts} job=${job} />`}`;
}

/** @param {PageProps} props */
export function JobPage({ me, name }) {
  const found = useLoaded(() => findJob(name), name, 2);
  return shown(found, ({ job, now }) => html`<${Details} job=${job} now=${now} me=${me} reload=${found.reload} />`);
}
