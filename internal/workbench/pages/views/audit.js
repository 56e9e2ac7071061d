// Searches the log. Each event leads to the dashboard as it was then.
import { amended, jobLink, link, listOf } from "../address.js";
import { call, useLoaded } from "../api.js";
import { localStamp, time } from "../format.js";
import { Filters } from "../forms.js";
import { html, useState } from "../lib/preact.js";
import { Card, Empty, Heading, shown, Table } from "../widgets.js";

/** @import { AuditEvent, AuditPage, Column, PageProps } from "../types.d.ts" */

const eventsPerPage = 200;
// A search that finds little gives the reader a turn after this long.
const searchMillis = 5000;

/**
 * Reads on until it has a page of events, or the end. next continues it.
 * @param {object} filter @param {string} [text] that an event must have
 * @param {string} [from] a reply's next, and after a space how many of that reply's matches have been shown
 */
export async function readLog(filter, text = "", from = "") {
  const deadline = Date.now() + searchMillis;
  /** @type {AuditEvent[]} */
  const events = [];
  const [start, shownBefore] = from.split(" ");
  for (let after = start, skip = Number(shownBefore ?? 0); ; skip = 0) {
    /** @type {AuditPage} */
    const page = await call("audit", { filter, after });
    const matches = page.events.filter((event) => event.text.toLowerCase().includes(text.toLowerCase()));
    const end = skip + eventsPerPage - events.length;
    events.push(...matches.slice(skip, end));
    if (matches.length > end) return { events, next: `${after} ${end}` };
    if (page.at_head || !page.next) return { events };
    after = page.next;
    if (Date.now() > deadline) return { events, next: after };
  }
}

const fields = [
  { name: "text", label: "Text" }, { name: "user", label: "Users" }, { name: "job", label: "Job" }, { name: "node", label: "Nodes", hint: "n[1-4]" },
  { name: "kind", label: "Kinds", hint: "job_held, node_lost" },
  { name: "since", label: "From", type: "datetime-local" }, { name: "until", label: "To", type: "datetime-local" },
];

/** @type {Column<AuditEvent>[]} */
const columns = [
  { title: "Time", cell: (e) => html`<a href=${link("", { at: `s${e.sequence}` })} title="Show the dashboard at this moment">${time(e.millis / 1000)}</a>` },
  { title: "Kind", cell: (e) => html`<a class="badge quiet" href=${amended({ kind: e.kind })}>${e.kind}</a>` },
  { title: "By", cell: (e) => e.user },
  { title: "Job", cell: (e) => e.job && html`<a href=${jobLink(e.job.replace(/\..*|_\[.*/, ""))}>${e.job}</a>` },
  { title: "What happened", style: "prose", cell: (e) => e.text },
];

/** @param {{filter: object, text?: string}} props */
function Events({ filter, text }) {
  const [cursors, setCursors] = useState([""]);
  const log = useLoaded(() => readLog(filter, text, cursors.at(-1)), cursors);
  return shown(log, ({ events, next }) => html`
    <${Table} columns=${columns} rows=${events} empty=${next ? "Nothing has matched so far." : "No event matches."} />
    <div class="row">
      ${cursors.length > 1 && html`<button onClick=${() => setCursors(cursors.slice(0, -1))}>Earlier</button>`}
      ${next && html`<button onClick=${() => setCursors([...cursors, next])}>Later</button>`}
    </div>`);
}

/** @param {PageProps} props */
export function Audit({ me, params }) {
  const [anHourAgo] = useState(() => localStamp(Date.now() - 3600_000));
  const { job, node, text, until, since = job ? "" : anHourAgo } = params;
  const moment = (/** @type {string | undefined} */ stamp) => (stamp ? { millis: new Date(stamp).getTime() } : undefined);
  const filter = { job, nodes: node, users: listOf(params.user), kinds: listOf(params.kind), since: moment(since), until: moment(until) };
  return html`
    <${Heading} title="Audit"><span class="faint">Choose an event's time to see the dashboard as it was then.</span><//>
    <${Card}><${Filters} fields=${fields} defaults=${{ since }} /><//>
    <${Card}>
      ${job || me.level === "Administrator"
        ? html`<${Events} key=${JSON.stringify([filter, text])} filter=${filter} text=${text} />`
        : html`<${Empty}>Name one of your jobs. The whole log is for administrators.<//>`}
    <//>`;
}
