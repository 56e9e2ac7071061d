// Pools of pilot jobs.
import { link } from "../address.js";
import { call, post, useLoaded } from "../api.js";
import { useDialog } from "../forms.js";
import { html, useState } from "../lib/preact.js";
import { Card, Gauge, Heading, Notice, shown, Table } from "../widgets.js";

/** @import { Column, Loaded, PageProps, Params, Preset, Presets } from "../types.d.ts" */

const example = `#!/bin/sh
#SBATCH --cpus-per-task=1
#SBATCH --time=4:00:00
#SBATCH --output=/dev/null

# Start a worker here. It should stop on SIGTERM.
exec sleep 14000
`;

/** @param {PageProps} props */
export function Glideins({ me }) {
  /** @type {Loaded<Presets>} */
  const loaded = useLoaded(() => call("presets", { all: true }), "all", 2);
  const { ask, dialog } = useDialog(loaded.reload);
  const [warnings, setWarnings] = useState(/** @type {string[]} */ ([]));
  /** @param {Params} given */
  async function save({ name, min, max, interval, demand, template }) {
    const glidein = { min: Number(min), max: Number(max), interval: Number(interval), demand, template: template.replaceAll("\r\n", "\n") };
    setWarnings((await post("glideins", { name, glidein })).warnings ?? []);
  }
  /** @param {Preset} [pool] */
  function define(pool) {
    const { min = 0, max = 10, interval = 30, demand = "", template = example } = pool?.glidein ?? {};
    ask({
      title: pool ? `Change ${pool.name}` : "New pool", verb: pool ? "Save" : "Start", save,
      values: { name: pool?.name ?? "", min: String(min), max: String(max), interval: String(interval), demand, template },
      fields: [
        { name: "name", label: "Name", required: true, fixed: Boolean(pool) }, { name: "min", label: "Fewest pilots", type: "number" },
        { name: "max", label: "Most pilots", type: "number", required: true }, { name: "interval", label: "Look every (seconds)", type: "number", required: true },
        ...(me.trusted ? [{ name: "demand", label: "Demand command", hint: "prints a number" }] : []),
        { name: "template", label: "A pilot's batch script", type: "textarea", required: true },
      ],
    });
  }
  /** @param {Preset} pool */
  const stop = ({ owner, name }) =>
    ask({ title: `Stop ${name}?`, verb: "Stop", text: "Its pilots are cancelled.", save: () => call("save_preset", { preset: { owner, name }, delete: true }) });
  /** @param {Preset} pool */
  const status = (pool) => loaded.data?.pools?.find(({ owner, name }) => owner === pool.owner && name === pool.name);
  /** @type {Column<Preset>[]} */
  const columns = [
    { title: "Pool", cell: (p) => html`<a href=${link("jobs", { text: `glidein-${p.name}`, user: p.owner })}>${p.name}</a>` },
    { title: "Owner", cell: (p) => p.owner },
    { title: "Size", cell: (p) => `${p.glidein?.min ?? 0} to ${p.glidein?.max}` },
    { title: "Running of wanted", cell: (p) => html`<${Gauge} value=${status(p)?.running} of=${status(p)?.wanted} />` },
    { title: "Pending", style: "number", cell: (p) => status(p)?.pending ?? "–" },
    { title: "Demand", cell: (p) => (p.glidein?.demand ? html`<code>${p.glidein.demand}</code>` : "always the most") },
    { title: "Trouble", style: "prose", cell: (p) => html`<span class="danger">${status(p)?.trouble}</span>` },
    { title: "Change", cell: (p) => html`
      ${p.owner === me.user && html`<button onClick=${() => define(p)} aria-label="Edit ${p.name}">Edit</button>`}${" "}
      <button class="danger" onClick=${() => stop(p)} aria-label="Stop ${p.name}">Stop</button>` },
  ];
  return html`
    <${Heading} title="Glideins"><button class="primary" onClick=${() => define()}>New pool</button><//>
    <p class="faint">A pool keeps pilot jobs running on whatever is idle. They wait behind every other job, and any other job preempts them.</p>
    ${warnings.map((warning) => html`<${Notice} tone="wait">${warning}<//>`)}${dialog}
    <${Card}>${shown(loaded, ({ presets }) => html`<${Table} columns=${columns} rows=${presets.filter(({ glidein }) => glidein)} empty="There are no pools." />`)}<//>`;
}
