// Spells values for people.
/** @import { Counted, Job } from "./types.d.ts" */

/** @param {number | null | undefined} n @param {number} [digits] */
export const number = (n, digits = 0) => (n ?? 0).toLocaleString("en", { maximumFractionDigits: digits });

/** @param {number | undefined} n @param {string} noun */
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** Has more decimals the smaller the number is. @param {number} n */
export const amount = (n) => number(n, n < 10 ? 2 : n < 1000 ? 1 : 0);

/** @param {number} n */
export function bytes(n) {
  const step = Math.min(Math.max(Math.floor(Math.log2(n) / 10), 0), 5);
  return `${number(n / 1024 ** step, 1)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][step]}`;
}

/** @param {number | undefined} n */
export const mebibytes = (n) => bytes((n ?? 0) * 2 ** 20);

/** @param {number} seconds */
export function duration(seconds) {
  const s = Math.max(Math.round(seconds), 0);
  const [d, h, m] = [Math.floor(s / 86400), Math.floor(s / 3600) % 24, Math.floor(s / 60) % 60];
  return d ? `${d}d ${h}h` : h ? `${h}h ${m}m` : m ? `${m}m ${s % 60}s` : `${s}s`;
}

/** Local time as a date-time input takes it. @param {number} millis */
export const localStamp = (millis) => new Date(millis - new Date(millis).getTimezoneOffset() * 60000).toISOString().slice(0, 19);

/** @param {number | undefined} unix */
export const time = (unix) => (unix ? localStamp(unix * 1000).replace("T", " ") : "–");

/** @param {string} word such as OUT_OF_MEMORY */
export const plain = (word) => word.charAt(0) + word.slice(1).toLowerCase().replaceAll("_", " ");

/** @template T @param {T[] | undefined} items @param {(item: T) => number | undefined} value */
export const sum = (items, value) => (items ?? []).reduce((total, item) => total + (value(item) ?? 0), 0);

/** @param {Counted[] | undefined} resources */
export const gpusIn = (resources) => sum(resources, ({ name, count }) => (name.toLowerCase() === "gpu" ? count : 0));

/** The id as squeue spells it. @param {Job} job */
export const jobLabel = ({ job_id, array }) => (array ? `${array.job_id}_${array.task ?? `[${array.tasks}]`}` : String(job_id));

/** @param {Job} job */
export const isActive = ({ state }) => ["RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING"].includes(state);

/** Seconds. @param {Job} job @param {number} now */
export function runTime(job, now) {
  if (!job.node_list || !job.start_time) return 0;
  const until = job.state === "SUSPENDED" ? job.suspend_time : job.state === "RUNNING" ? now : job.end_time;
  return Math.min(until ?? now, now) - job.start_time - (job.suspended_seconds ?? 0);
}

export const jobStates = ["PENDING", "RUNNING", "SUSPENDED", "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED", "REQUEUED"];
