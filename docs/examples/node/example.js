// Submits a sweep of jobs and follows them to their end, then queries and cancels a held job.
// Run it with: npm ci --omit=dev && env $(scontrol token) node example.js
import { randomUUID } from "node:crypto";
import { devNull, tmpdir } from "node:os";
import { connect } from "@nats-io/transport-node";

// The fields that this example uses. schemas/json has them all.
/** @typedef {{code: string, message: string, detail?: string}} Refusal */
/** @typedef {{results: {job_id?: number, error?: Refusal}[]}} SubmitReply */
/** @typedef {{jobs: {spec: {name: string}, state: string, reason?: string}[]}} JobsReply */
/** @typedef {{changed: number}} ChangeReply */
/** @typedef {{changes: {job_id: number, state: string, exit?: {code?: number}}[]}} JobChanges */

const { SLUICE_URL: servers, SLURM_JWT: token } = process.env;
if (!servers || !token) {
  throw new Error("Source the cluster's env.sh, then run: export $(scontrol token)");
}

/**
 * Makes a user's name one subject token: alice.smith becomes alice%2Esmith.
 * @param {string} name
 */
function escapeName(name) {
  return name.replace(/[^\w-]/gu, (c) => Buffer.from(c).toString("hex").toUpperCase().replace(/../g, "%$&"));
}

/** @type {{sun: string}} */
const claims = JSON.parse(Buffer.from(token.split(".")[1], "base64url").toString());
const user = escapeName(claims.sun);
const nc = await connect({ servers, token, inboxPrefix: `_INBOX.${user}` });

/** @param {Refusal | undefined} refusal */
function throwIfRefused(refusal) {
  if (refusal) throw new Error(`${refusal.code}: ${refusal.message}`, { cause: refusal });
}

/**
 * @template Reply
 * @param {string} op
 * @param {object} body
 * @returns {Promise<Reply>}
 */
async function request(op, body) {
  const message = await nc.request(`sluice.api.${user}.${op}`, JSON.stringify(body), { timeout: 10_000 });
  /** @type {Reply & {error?: Refusal}} */
  const reply = message.json();
  throwIfRefused(reply.error);
  return reply;
}

/**
 * @param {object[]} jobs
 * @returns {Promise<number[]>} the jobs' ids
 */
async function submit(jobs) {
  /** @type {SubmitReply} */
  const { results } = await request("submit", { key: randomUUID(), jobs });
  return results.map((result) => {
    throwIfRefused(result.error);
    return Number(result.job_id);
  });
}

async function sweep() {
  // Subscribe first, or a short job could end unseen.
  const notifications = nc.subscribe(`sluice.jobs.${user}`);
  const jobs = [0, 1, 2].map((i) => ({
    script: "#!/bin/sh\nexit $1", args: [`${i}`], name: `sweep-${i}`, time: 5, chdir: tmpdir(), output: devNull,
  }));
  const ids = await submit(jobs);

  /** @type {Map<number, string>} */
  const endings = new Map();
  for await (const message of notifications) {
    /** @type {JobChanges} */
    const { changes } = message.json();
    for (const { job_id: id, state, exit } of changes) {
      if (exit && ids.includes(id)) endings.set(id, `${state} exit ${exit.code ?? 0}`);
    }
    if (endings.size === ids.length) break;
  }
  ids.forEach((id, i) => console.log(jobs[i].name, endings.get(id)));
}

async function holdAndCancel() {
  const filter = { ids: await submit([{ script: "#!/bin/sh\ntrue", name: "held", hold: true }]) };

  /** @type {JobsReply} */
  const { jobs } = await request("jobs", { filter });
  for (const job of jobs) console.log(job.spec.name, job.state, job.reason);

  /** @type {ChangeReply} */
  const { changed } = await request("cancel", { key: randomUUID(), filter });
  console.log(`cancelled ${changed}`);
}

try {
  await sweep();
  await holdAndCancel();
} finally {
  await nc.close();
}
