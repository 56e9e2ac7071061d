// Talks to the gateway. The session's token goes in a header and not in a cookie, so no other site,
// and no other port of this host, can make the browser send it.
import { useEffect, useState } from "./lib/preact.js";

/** @import { Loaded } from "./types.d.ts" */

const tokenKey = "sluice-token";

/** An error that says the visitor is not, or no longer, logged in. */
export class LoggedOut extends Error {}

/**
 * @param {string} path beneath /sluice/v1
 * @param {{body?: string, token?: string | null}} [options] With a body it is a POST.
 */
export async function request(path, { body, token = localStorage.getItem(tokenKey) } = {}) {
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const response = await fetch(`sluice/v1/${path}`, { method: body === undefined ? "GET" : "POST", headers, body }).catch(() => {
    throw new Error("The gateway cannot be reached");
  });
  if (response.ok) return response;
  const refusal = (await response.json().catch(() => ({}))).error;
  const message = refusal ? explain(refusal) : `The gateway answered ${response.status}`;
  if (response.status !== 401) throw new Error(message);
  if (path !== "session") dispatchEvent(new Event("logged-out"));
  throw new LoggedOut(message);
}

/** @param {{message: string, detail?: string}} refusal */
const explain = ({ message, detail }) => (detail ? `${message}: ${detail}` : message);

/** @param {string} path */
export const get = async (path) => (await request(path)).json();

/** @param {string} path @param {object | string} body */
export const post = async (path, body) => (await request(path, { body: typeof body === "string" ? body : JSON.stringify(body) })).json();

/** Sends one of the bus's requests. @param {string} op @param {object} body */
export const call = (op, body) => post(`call/${op}`, body);

/** Is call for a change to jobs, which can fail for each. @param {string} op @param {object} body */
export async function changeJobs(op, body) {
  const { failures } = await call(op, body);
  if (failures?.length) throw new Error(explain(failures[0].error));
}

/** @param {string} link the token of a login link */
export async function logIn(link) {
  const { token } = await (await request("session", { body: "", token: link })).json();
  localStorage.setItem(tokenKey, token);
}

export async function logOut() {
  await post("token/revoke", "");
  localStorage.removeItem(tokenKey);
  dispatchEvent(new Event("logged-out"));
}

/**
 * Loads something whenever key changes, and again every few seconds while the page is in sight.
 * @template T
 * @param {() => Promise<T>} load
 * @param {unknown} key anything that JSON can hold
 * @param {number} [seconds] With 0 it is loaded once.
 * @returns {Loaded<T>}
 */
export function useLoaded(load, key, seconds = 0) {
  const id = JSON.stringify(key);
  const [state, setState] = useState(/** @type {{id?: string, data?: T, error?: Error}} */ ({}));
  const [round, setRound] = useState(0);
  useEffect(() => {
    let wanted = true;
    let timer = 0;
    const later = () => {
      if (wanted && seconds) timer = setTimeout(() => (document.hidden ? later() : once()), seconds * 1000);
    };
    const once = () =>
      load()
        .then(
          (data) => wanted && setState({ id, data }),
          (error) => wanted && setState((old) => ({ id, data: old.id === id ? old.data : undefined, error })),
        )
        .then(later);
    once();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [id, round, seconds]);
  return { ...(state.id === id ? state : {}), reload: () => setRound((n) => n + 1) };
}
