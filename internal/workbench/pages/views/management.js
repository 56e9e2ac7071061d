// Accounts, users and QOS. Each change is one that sacctmgr could make, so the cluster decides who may.
import { link, listOf } from "../address.js";
import { call, useLoaded } from "../api.js";
import { number } from "../format.js";
import { Filters, useDialog } from "../forms.js";
import { html } from "../lib/preact.js";
import { Card, Heading, PagedTable, shown } from "../widgets.js";

/** @import { Field, Limit, Loaded, PageProps, Params, Records } from "../types.d.ts" */

/**
 * A row holds a record's values under sacctmgr's keys, and under those in lower case what names it.
 * @typedef {object} Tab
 * @property {string} title
 * @property {string} noun
 * @property {string} entity
 * @property {Field[]} fields
 * @property {(records: Records) => Params[]} rows
 * @property {(row: Params) => object} where
 * @property {string} [loss] what else goes with a record
 */

/** @param {Limit[] | undefined} limits @returns {Params} */
function limitValues(limits = []) {
  /** @type {Params} */
  const values = {};
  for (const { name, tres, value } of limits) values[name] = [values[name], tres ? `${tres}=${value}` : String(value)].filter(Boolean).join(",");
  return values;
}

const limitFields = [
  { name: "MaxJobs", label: "Running jobs", hint: "no limit" }, { name: "MaxWall", label: "Minutes for a job", hint: "no limit" },
  { name: "GrpTRES", label: "Resources in all", hint: "cpu=64,gres/gpu=4" },
];
const shareFields = [{ name: "Fairshare", label: "Shares", hint: "1" }, { name: "QOS", label: "QOS", hint: "the parent's" }];
const nameField = { name: "name", label: "Name", required: true };

/** @param {NonNullable<Records["associations"]>[number]} association */
const shareValues = ({ shares, qos = [], limits }) => ({ Fairshare: shares < 0 ? "parent" : String(shares), QOS: qos.join(","), ...limitValues(limits) });

/** @template {{name: string}} T @param {T[] | undefined} records */
const byName = (records = []) => new Map(records.map((record) => [record.name, record]));

/** @type {Record<string, Tab>} */
const tabs = {
  accounts: {
    title: "Accounts", noun: "account", entity: "account", loss: "The accounts and users beneath it go too.",
    fields: [nameField, { name: "Parent", label: "Parent", hint: "root" }, { name: "Description", label: "Description" }, ...shareFields, ...limitFields],
    rows({ accounts, associations = [] }) {
      const records = byName(accounts);
      return associations.filter(({ key }) => !key.user).map((a) => ({
        name: a.key.account, Parent: a.parent ?? "", Description: records.get(a.key.account)?.description ?? "", ...shareValues(a),
      }));
    },
    where: ({ name }) => ({ accounts: [name] }),
  },
  users: {
    title: "Users", noun: "user", entity: "user", loss: "Their other accounts stay.",
    fields: [
      nameField, { name: "account", label: "Account", required: true }, { name: "partition", label: "Partition", hint: "all" },
      { name: "AdminLevel", label: "Level", options: ["None", "Operator", "Administrator"] }, ...shareFields, ...limitFields,
    ],
    rows({ users, associations = [] }) {
      const records = byName(users);
      return associations.flatMap(({ key: { user, account, partition = "" }, ...rest }) =>
        user ? [{ name: user, account, partition, AdminLevel: records.get(user)?.admin_level ?? "None", ...shareValues({ key: { account }, ...rest }) }] : []);
    },
    where: ({ name, account, partition }) => ({ users: [name], accounts: [account], partitions: listOf(partition) }),
  },
  qos: {
    title: "QOS", noun: "QOS", entity: "qos",
    fields: [nameField, { name: "Description", label: "Description" }, { name: "Priority", label: "Priority", hint: "0" }, { name: "Preempt", label: "Preempts" }, ...limitFields],
    rows: ({ qos = [] }) => qos.map((q) => ({ name: q.name, Description: q.description ?? "", Priority: String(q.priority ?? 0), Preempt: (q.preempt ?? []).join(","), ...limitValues(q.limits) })),
    where: ({ name }) => ({ qos: [name] }),
  },
};

const isSetting = (/** @type {string} */ key) => key[0] === key[0].toUpperCase();

/** Only what was changed is sent, with -1 for a limit that was taken out. @param {Params} before @param {Params} after */
function settings(before, after) {
  const changed = Object.keys(after).filter((key) => isSetting(key) && after[key] !== (before[key] ?? ""));
  return changed.map((key) => {
    const cleared = key === "GrpTRES" ? listOf(before[key]).map((item) => `${item.split("=")[0]}=-1`) : [];
    const none = ["MaxJobs", "MaxWall", "Fairshare", "Priority"].includes(key) ? "-1" : "";
    return { key, value: [...cleared, after[key]].filter(Boolean).join(",") || none };
  });
}

/** @param {PageProps} props */
export function Management({ me, name, params }) {
  const tab = Object.hasOwn(tabs, name) ? tabs[name] : tabs.accounts;
  /** @type {Loaded<{records: Records}>} */
  const loaded = useLoaded(() => call("accounts", {}), "all");
  const { ask, dialog } = useDialog(loaded.reload);
  /** @param {string} verb @param {object} where @param {object[]} [set] */
  const change = (verb, where, set) => call("change_accounts", { changes: [{ verb, entity: tab.entity, where, set }] });
  /** @param {Params} given */
  async function create(given) {
    const { added } = await change("add", tab.where(given), settings({ AdminLevel: "None" }, given));
    if (!Object.keys(added).length) throw new Error(`That ${tab.noun} exists already.`);
  }
  /** @param {Params} row */
  function controls(row) {
    const fields = tab.fields.map((field) => ({ ...field, fixed: !isSetting(field.name) }));
    // An empty partition selects the association that has none, where no list at all would select every one.
    const exactly = tab === tabs.users ? { ...tab.where(row), partitions: [row.partition] } : tab.where(row);
    const edit = () => ask({ title: `Change ${row.name}`, verb: "Save", fields, values: row, save: (given) => change("modify", exactly, settings(row, given)) });
    const remove = () => ask({ title: `Delete ${[row.name, row.account].filter(Boolean).join(" from ")}?`, verb: "Delete", text: tab.loss, save: () => change("delete", exactly) });
    return html`<button onClick=${edit} aria-label="Edit ${row.name}">Edit</button> <button class="danger" onClick=${remove} aria-label="Delete ${row.name}">Delete</button>`;
  }
  const columns = [
    ...tab.fields.map(({ name: key, label }) => ({ title: label, cell: (/** @type {Params} */ row) => row[key] || html`<span class="faint">–</span>` })),
    ...(me.level ? [{ title: "Change", cell: controls }] : []),
  ];
  return html`
    <${Heading} title="Management">
      ${me.level && html`<button class="primary" onClick=${() => ask({ title: `New ${tab.noun}`, verb: "Add", fields: tab.fields, save: create })}>New ${tab.noun}</button>`}
    <//>
    <div class="row tabs">
      ${Object.entries(tabs).map(([key, other]) => html`<a href=${link(`manage/${key}`)} aria-current=${other === tab ? "page" : undefined}>${other.title}</a>`)}
      <a href=${link("nodes")}>Drain and resume nodes</a>
    </div>
    <${Card}><${Filters} fields=${[{ name: "text", label: "Contains" }]} /><//>
    ${dialog}
    ${shown(loaded, ({ records }) => {
      const rows = tab.rows(records).filter((row) => Object.values(row).some((value) => value.includes(params.text ?? "")));
      return html`<${Card} title=${tab.title} aside=${number(rows.length)}><${PagedTable} columns=${columns} rows=${rows} empty="Nothing matches." /><//>`;
    })}`;
}
