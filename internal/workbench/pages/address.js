// All that a page shows follows from the address, so any view can be shared or bookmarked.
/** @import { Moment, Params } from "./types.d.ts" */

/** Splits "#/job/41?at=s7". */
export function here() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [page, name = ""] = path.split("/");
  return { path, page, name: new URLSearchParams(`n=${name.replaceAll("+", "%2B")}`).get("n") ?? "", params: Object.fromEntries(new URLSearchParams(query)) };
}

/** Leaves empty values out. @param {Record<string, string | number | undefined>} params */
export const queryOf = (params) => String(new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value ? [[name, String(value)]] : []))));

/** @param {string} path @param {Record<string, string | number | undefined>} [params] */
export const link = (path, params = {}) => `#/${path}?${queryOf(params)}`.replace(/\?$/, "");

/** This page, with some parameters changed. @param {Record<string, string | number | undefined>} changes */
export const amended = (changes) => link(here().path, { ...here().params, ...changes });

/** @param {string | number} id */
export const jobLink = (id) => link(`job/${encodeURIComponent(id)}`);

/** @param {string} address */
export function go(address) {
  location.hash = address;
}

/** Reads "at": Unix milliseconds, or "s" and a frame of the log. @param {Params} params @returns {Moment | undefined} */
export function momentOf({ at }) {
  if (!at) return undefined;
  return at.startsWith("s") ? { sequence: Number(at.slice(1)) } : { millis: Number(at) };
}

/** @param {string | undefined} text with commas or spaces between the items */
export const listOf = (text) => (text ?? "").split(/[\s,]+/).filter(Boolean);
