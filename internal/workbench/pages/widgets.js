// The parts that show things. Preact sets every value as text, so nothing that a user wrote becomes markup.
import { amended, here } from "./address.js";
import { number, plain } from "./format.js";
import { html } from "./lib/preact.js";

/** @import { Column, Loaded, View } from "./types.d.ts" */

/** @param {{title: View, children?: View}} props */
export const Heading = ({ title, children }) => html`<div class="heading"><h1>${title}</h1><div class="row">${children}</div></div>`;

/** @param {{title?: string, aside?: View, children: View}} props */
export const Card = ({ title, aside, children }) => html`
  <section class="card" aria-label=${title}>
    ${title && html`<header><h2>${title}</h2><div class="row faint">${aside}</div></header>`}
    ${children}
  </section>`;

/** @param {{tone?: string, children: View}} props */
export const Notice = ({ tone = "accent", children }) => html`<div class="notice ${tone}" role=${tone === "bad" ? "alert" : "status"}>${children}</div>`;

/** @param {{children: View}} props */
export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;

/**
 * Shows what has been loaded. After a failure the last good data stays beneath the error.
 * @template T @param {Loaded<T>} loaded @param {(data: T) => View} show
 */
export const shown = ({ data, error }, show) => [
  error && html`<${Notice} tone="bad">${error.message}<//>`,
  data !== undefined ? show(data) : !error && html`<p class="empty" aria-busy="true">Loading…</p>`,
];

/** @param {{value: number, of: number, tone?: string}} props */
export const Meter = ({ value, of, tone = "accent" }) =>
  html`<div class="meter ${tone}" aria-hidden="true"><i style=${{ width: `${of ? Math.min((100 * value) / of, 100) : 0}%` }} /></div>`;

/** @param {{value: number, of: number, tone?: string, spell?: (n: number) => string}} props */
export const Gauge = ({ value, of, tone, spell = number }) =>
  of ? html`<div class="gauge"><span>${spell(value)} <span class="faint">/ ${spell(of)}</span></span><${Meter} ...${{ value, of, tone }} /></div>` : "–";

/** @param {{label: string, value: number, of?: number, tone?: string, spell?: (n: number) => string}} props */
export const Figure = ({ label, value, of, tone, spell = number }) => html`
  <div class="card figure" role="group" aria-label=${label}>
    <span class="faint">${label}</span>
    <b>${spell(value)}${of !== undefined && html`<small>of ${spell(of)}</small>`}</b>
    ${of !== undefined && html`<${Meter} ...${{ value, of, tone }} />`}
  </div>`;

const tones = Object.entries({
  accent: ["RUNNING", "COMPLETING", "CONFIGURING", "ALLOCATED", "MIXED"],
  good: ["COMPLETED", "IDLE", "UP"],
  wait: ["PENDING", "SUSPENDED", "REQUEUED", "PREEMPTED", "DRAIN", "MAINTENANCE"],
  bad: ["FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "DEADLINE", "DOWN", "FAIL", "NOT_RESPONDING"],
});

/** @param {{state: string}} props */
export const State = ({ state }) => html`<span class="badge ${tones.find(([, states]) => states.includes(state))?.[0] ?? "quiet"}">${plain(state)}</span>`;

/** A column with an order sorts through the address. @param {{column: Column<never>, order?: string}} props */
function ColumnHead({ column, order }) {
  const direction = !column.order ? undefined : order === column.order ? "ascending" : order === `-${column.order}` ? "descending" : undefined;
  const next = amended({ order: direction === "descending" ? column.order : `-${column.order}`, offset: 0 });
  const arrow = direction && (direction === "ascending" ? " ↑" : " ↓");
  return html`<th scope="col" class=${column.style} aria-sort=${direction}>${order && column.order ? html`<a href=${next}>${column.title}${arrow}</a>` : column.title}</th>`;
}

/** @template Row @param {{columns: Column<Row>[], rows?: Row[], empty: View, order?: string}} props */
export function Table({ columns, rows, empty, order }) {
  if (!rows?.length) return html`<${Empty}>${empty}<//>`;
  return html`
    <div class="scroll">
      <table>
        <thead><tr>${columns.map((column) => html`<${ColumnHead} column=${column} order=${order} />`)}</tr></thead>
        <tbody>${rows.map((row) => html`<tr>${columns.map((column) => html`<td class=${column.style}>${column.cell(row)}</td>`)}</tr>`)}</tbody>
      </table>
    </div>`;
}

export const pageRows = 50;

export const offsetHere = () => Math.max(Number(here().params.offset) || 0, 0);

/** @param {{total: number}} props */
export function Pager({ total }) {
  if (total <= pageRows && !offsetHere()) return null;
  const offset = offsetHere();
  const last = Math.max(Math.ceil(total / pageRows) - 1, 0) * pageRows;
  /** @param {string} label @param {number} to */
  const step = (label, to) => to !== offset && to >= 0 && to <= last && html`<a class="button" href=${amended({ offset: to })}>${label}</a>`;
  return html`
    <div class="heading">
      <span class="faint">${number(Math.min(offset + 1, total))}–${number(Math.min(offset + pageRows, total))} of ${number(total)}</span>
      <div class="row">${step("First", 0)}${step("Previous", offset - pageRows)}${step("Next", offset + pageRows)}${step("Last", last)}</div>
    </div>`;
}

/** Is Table for a long list that is all here. @template Row @param {{columns: Column<Row>[], rows: Row[], empty: View}} props */
export const PagedTable = ({ columns, rows, empty }) =>
  html`<${Table} columns=${columns} rows=${rows.slice(offsetHere(), offsetHere() + pageRows)} empty=${empty} /><${Pager} total=${rows.length} />`;

/** @param {{facts: [string, View][]}} props Those with no value are left out. */
export const Facts = ({ facts }) => html`<dl>${facts.map(([name, value]) => (value ? html`<dt>${name}</dt><dd>${value}</dd>` : null))}</dl>`;
