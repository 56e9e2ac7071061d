// Makes test jobs from a description, and shows how they fared.
import { amended, go, link, listOf } from "../address.js";
import { call, get, post, useLoaded } from "../api.js";
import { amount, duration, number } from "../format.js";
import { Form, useAction } from "../forms.js";
import { html, useState } from "../lib/preact.js";
import { Card, Figure, Heading, Notice, shown, State, Table } from "../widgets.js";

/** @import { Column, Loaded, Outcome, PageProps, Params, Preset, Presets, Range, Workload } from "../types.d.ts" */

const fields = [
  { name: "name", label: "Name", hint: "needed to save it" }, { name: "jobs", label: "Number of jobs", type: "number", required: true },
  { name: "users", label: "Users", hint: "you" }, { name: "span", label: "Arrive over (seconds)", type: "number" },
  { name: "tasks", label: "Parallel tasks", required: true }, { name: "seconds", label: "Run time (seconds)", required: true },
  { name: "cpus", label: "Cores for each task", hint: "1-4" }, { name: "mem", label: "MiB for each task", hint: "500-2000" }, { name: "gpus", label: "GPUs", hint: "0-2" },
  { name: "partition", label: "Partition" }, { name: "account", label: "Account" }, { name: "seed", label: "Seed", type: "number" },
  { name: "busy", label: "Compute, and do not sleep", type: "checkbox" },
];

/** @param {string} text @returns {Range} */
function rangeOf(text) {
  const ends = /^\s*(\d*)\s*(?:[-–]\s*(\d+))?\s*$/.exec(text);
  if (!ends) throw new Error(`"${text}" is neither a number nor a range such as 1-4.`);
  return { min: Number(ends[1]), max: Number(ends[2] ?? ends[1]) };
}

/** @param {Range} range */
const spanOf = ({ min, max }) => (max === 0 ? "" : min === max ? String(min) : `${min}-${max}`);

/** @param {Params} v @returns {Workload} */
const workloadOf = (v) => ({
  jobs: Number(v.jobs), users: listOf(v.users), span: Number(v.span), seed: Number(v.seed), busy: Boolean(v.busy), partition: v.partition, account: v.account,
  tasks: rangeOf(v.tasks), seconds: rangeOf(v.seconds), cpus: rangeOf(v.cpus), mem: rangeOf(v.mem), gpus: rangeOf(v.gpus),
});

/** @param {Preset | undefined} preset @returns {Params} */
function valuesOf(preset) {
  if (!preset?.workload) return { jobs: "10", tasks: "1", seconds: "1-10" };
  const w = preset.workload;
  return {
    name: preset.name, jobs: String(w.jobs), users: (w.users ?? []).join(","), span: String(w.span ?? ""), seed: String(w.seed ?? ""), busy: w.busy ? "on" : "",
    partition: w.partition ?? "", account: w.account ?? "",
    tasks: spanOf(w.tasks), seconds: spanOf(w.seconds) || "0", cpus: spanOf(w.cpus), mem: spanOf(w.mem), gpus: spanOf(w.gpus),
  };
}

/** @param {{run: string}} props */
function Report({ run }) {
  const [done, setDone] = useState(false);
  /** @type {Loaded<Outcome>} */
  const outcome = useLoaded(() => get(`runs/${encodeURIComponent(run)}`).then((found) => (setDone(found.done), found)), run, done ? 0 : 2);
  return shown(outcome, (o) => html`
    <${Card} title="Outcome" aside=${html`<a href=${link("accounting", { name: run })}>${run}</a>`}>
      <div class="row">
        <b>${o.done ? "All have ended." : "Under way."}</b>
        ${Object.entries(o.states).map(([state, count]) => html`<span>${number(count)} <${State} state=${state} /></span>`)}
      </div>
    <//>
    <div class="figures">
      <${Figure} label="Completed" value=${o.states.COMPLETED ?? 0} of=${o.jobs} tone="good" />
      <${Figure} label="Median wait" value=${o.median_wait} spell=${duration} /><${Figure} label="Longest wait" value=${o.longest_wait} spell=${duration} />
      <${Figure} label="Makespan" value=${o.makespan} spell=${duration} /><${Figure} label="CPU-hours" value=${o.cpu_hours} spell=${amount} />
      <${Figure} label="GPU-hours" value=${o.gpu_hours} spell=${amount} />
    </div>`);
}

/** @param {PageProps} props */
export function Generator({ params }) {
  /** @type {Loaded<Presets>} */
  const loaded = useLoaded(() => call("presets", {}), "mine");
  const saved = loaded.data?.presets.filter(({ workload }) => workload);
  const action = useAction(loaded.reload);
  const [refused, setRefused] = useState(/** @type {Record<string, number>} */ ({}));
  /** @param {{name: string, workload?: Workload}} preset */
  async function start({ name, workload }) {
    const receipt = await post("runs", { name, workload });
    setRefused(receipt.refused ?? {});
    go(amended({ run: receipt.submitted ? receipt.run : undefined }));
  }
  /** @param {Params} values @param {string} button */
  const submit = (values, button) =>
    action.run(async () => {
      const preset = { name: values.name, workload: workloadOf(values) };
      await (button === "Save" ? call("save_preset", { preset }) : start(preset));
    });
  /** @type {Column<Preset>[]} */
  const columns = [
    { title: "Name", cell: (p) => html`<a href=${amended({ name: p.name })}>${p.name}</a>` },
    ...fields.slice(1, 6).map(({ name, label }) => ({ title: label, cell: (/** @type {Preset} */ p) => valuesOf(p)[name] || "–" })),
    { title: "Use", cell: (p) => html`
      <button onClick=${() => action.run(() => start(p))} aria-label="Run ${p.name}">Run</button>${" "}
      <button class="danger" aria-label="Delete ${p.name}" onClick=${() => action.run(() => call("save_preset", { preset: { name: p.name }, delete: true }))}>Delete</button>` },
  ];
  return html`
    <${Heading} title="Workload generator" />
    ${action.notice}${Object.entries(refused).map(([cause, count]) => html`<${Notice} tone="bad">${number(count)} jobs were refused: ${cause}<//>`)}
    ${params.run && html`<${Report} key=${params.run} run=${params.run} />`}
    <${Card} title="Describe test jobs" aside="Each job draws evenly from a range such as 1-4.">
      <${Form} fields=${fields} values=${valuesOf(saved?.find(({ name }) => name === params.name))} onSubmit=${submit}>
        <button class="primary" disabled=${action.busy}>Run</button><button disabled=${action.busy}>Save</button>
      <//>
    <//>
    <${Card} title="Saved descriptions">${shown(loaded, () => html`<${Table} columns=${columns} rows=${saved} empty="You have saved none yet." />`)}<//>`;
}
