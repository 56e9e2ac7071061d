// Nodes: the map, the table, and draining.
import { link, momentOf } from "../address.js";
import { call, useLoaded } from "../api.js";
import { gpusIn, mebibytes, number, plain, sum } from "../format.js";
import { Filters, useAction, useDialog } from "../forms.js";
import { html } from "../lib/preact.js";
import { Card, Empty, Gauge, Heading, PagedTable, shown, State } from "../widgets.js";

/** @import { Cluster, Column, Loaded, Moment, Node, PageProps, Params } from "../types.d.ts" */

/** @param {Moment | undefined} at @returns {Loaded<Cluster>} */
export const useCluster = (at) => useLoaded(() => call("cluster", { nodes: true, at }), at ?? "now", at ? 0 : 3);

/** @param {Node} node */
const statesOf = (node) => [node.state, ...(node.flags ?? [])];

/** @param {Node} node @param {...string} states */
const isAny = (node, ...states) => statesOf(node).some((state) => states.includes(state));

/** Leaves out the MIG instances that a GPU could be cut into. @param {Node} node */
const gpusOf = (node) => gpusIn(node.config.gres?.filter(({ flags }) => !flags?.includes("dynamic")));

/** @param {Node} node */
function toneOf(node) {
  if (isAny(node, "DOWN", "FAIL", "NOT_RESPONDING")) return "bad";
  if (isAny(node, "DRAIN", "MAINTENANCE")) return "wait";
  if (isAny(node, "UNKNOWN", "FUTURE", "POWERED_DOWN")) return "quiet";
  return gpusOf(node) ? "gpu" : "accent";
}

/** @param {Node} node */
const inService = (node) => ["gpu", "accent"].includes(toneOf(node));

/** @param {Node[]} nodes */
export const totalsOf = (nodes) => ({
  nodes: { value: nodes.filter(inService).length, of: nodes.length, tone: "good" },
  cores: { value: sum(nodes, (n) => n.alloc_cpus), of: sum(nodes, (n) => n.config.cpus) },
  gpus: { value: sum(nodes, (n) => gpusIn(n.alloc_gres)), of: sum(nodes, gpusOf), tone: "gpu" },
  memory: { value: sum(nodes, (n) => n.alloc_mem), of: sum(nodes, (n) => n.config.real_memory), spell: mebibytes },
  freeGPUs: sum(nodes.filter(inService), (n) => gpusOf(n) - gpusIn(n.alloc_gres)),
});

/** Each square fills up with its node's GPUs, or else its cores. @param {{nodes: Node[], at?: string}} props */
export function NodeMap({ nodes, at }) {
  if (!nodes.length) return html`<${Empty}>There are no nodes that you may see.<//>`;
  /** @param {Node} node */
  function square(node) {
    const { cores, gpus } = totalsOf([node]);
    const { value, of } = gpus.of ? gpus : cores;
    const words = `${node.config.name}: ${statesOf(node).map(plain).join(", ")}; ${value} of ${of} ${gpus.of ? "GPUs" : "cores"}. ${node.reason.text ?? ""}`;
    // The table of nodes is the way for the keyboard, which would otherwise stop at thousands of squares.
    return html`<a class="node ${toneOf(node)}" style=${`--used: ${inService(node) ? (100 * value) / of : 100}%`} tabindex="-1"
      title=${words} aria-label=${words} href=${link("nodes", { name: node.config.name, at })} />`;
  }
  const legend = [["accent", "Cores in use"], ["gpu", "GPUs in use"], ["wait", "Drained"], ["bad", "Down"], ["quiet", "Off"]];
  return html`
    <div class=${nodes.length > 400 ? "nodes many" : "nodes"}>${nodes.map(square)}</div>
    <div class="row faint">${legend.map(([tone, label]) => html`<i class="node ${tone}" /><span>${label}</span>`)}</div>`;
}

/** @param {Node} node @param {Params} params */
const matches = (node, { name, state, partition }) =>
  node.config.name.includes(name ?? "") && (!state || isAny(node, state)) && (!partition || Boolean(node.partitions?.includes(partition)));

/** @param {PageProps} props */
export function Nodes({ me, params }) {
  const at = momentOf(params);
  const cluster = useCluster(at);
  const action = useAction(cluster.reload);
  const { ask, dialog } = useDialog(cluster.reload);
  /** @param {Node} node */
  function control(node) {
    const nodes = node.config.name;
    const resume = () => action.run(() => call("update_nodes", { nodes, set: { State: "RESUME" } }));
    const drain = () =>
      ask({
        title: `Drain ${nodes}`, verb: "Drain", text: "Running jobs finish, and no new ones start.",
        fields: [{ name: "nodes", label: "Nodes", required: true }, { name: "reason", label: "Reason", required: true }], values: { nodes },
        save: (given) => call("update_nodes", { nodes: given.nodes, set: { State: "DRAIN", Reason: given.reason } }),
      });
    const [label, act] = isAny(node, "DRAIN", "DOWN", "FAIL") ? ["Resume", resume] : ["Drain", drain];
    return html`<button onClick=${act} aria-label="${label} ${nodes}">${label}</button>`;
  }
  /** @type {Column<Node>[]} */
  const columns = [
    { title: "Node", cell: (n) => html`<a href=${link("jobs", { node: n.config.name, at: params.at })}>${n.config.name}</a>` },
    { title: "State", cell: (n) => html`<div class="row">${statesOf(n).map((state) => html`<${State} state=${state} />`)}</div>` },
    { title: "Partitions", cell: (n) => n.partitions?.join(", ") },
    { title: "Cores", cell: (n) => html`<${Gauge} ...${totalsOf([n]).cores} />` },
    { title: "GPUs", cell: (n) => html`<${Gauge} ...${totalsOf([n]).gpus} />` },
    { title: "Memory", cell: (n) => html`<${Gauge} ...${totalsOf([n]).memory} />` },
    { title: "Reason", cell: (n) => n.reason.text, style: "prose" },
    ...(me.level === "Administrator" && !at ? [{ title: "Change", cell: control }] : []),
  ];
  const fields = [
    { name: "name", label: "Name contains" }, { name: "partition", label: "Partition" },
    { name: "state", label: "State", options: ["", "IDLE", "MIXED", "ALLOCATED", "DRAIN", "DOWN", "POWERED_DOWN"] },
  ];
  return html`
    <${Heading} title="Nodes">${cluster.data && html`<span class="faint">${number(cluster.data.nodes?.length)} in all${at && ", at a past moment"}</span>`}<//>
    <${Card}><${Filters} fields=${fields} /><//>
    ${action.notice}${dialog}
    <${Card}>${shown(cluster, ({ nodes = [] }) => html`<${PagedTable} columns=${columns} rows=${nodes.filter((n) => matches(n, params))} empty="No node matches." />`)}<//>`;
}
