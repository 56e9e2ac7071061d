// The frame around the pages: logging in, navigation, the theme and the keyboard.
import { go, here, jobLink, link } from "./address.js";
import { get, LoggedOut, logIn, logOut, useLoaded } from "./api.js";
import { useAction } from "./forms.js";
import { html, render, useEffect, useState } from "./lib/preact.js";
import { Accounting } from "./views/accounting.js";
import { Audit } from "./views/audit.js";
import { Dashboard } from "./views/dashboard.js";
import { Generator } from "./views/generator.js";
import { Glideins } from "./views/glideins.js";
import { JobPage } from "./views/job.js";
import { Management } from "./views/management.js";
import { Nodes } from "./views/nodes.js";
import { Jobs } from "./views/queue.js";
import { Submit } from "./views/submit.js";
import { Empty, Notice } from "./widgets.js";

/** @import { View, Visitor } from "./types.d.ts" */

const menu = [
  { page: "", title: "Dashboard", view: Dashboard },
  { page: "jobs", title: "Jobs", view: Jobs },
  { page: "nodes", title: "Nodes", view: Nodes },
  { page: "accounting", title: "Accounting", view: Accounting },
  { page: "manage", title: "Management", view: Management },
  { page: "audit", title: "Audit", view: Audit },
  { page: "generator", title: "Generator", view: Generator },
  { page: "glideins", title: "Glideins", view: Glideins },
];
const pages = [...menu, { page: "job", title: "Job", view: JobPage }, { page: "submit", title: "Submit", view: Submit }];

const themeKey = "sluice-theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(themeKey) ?? (prefersDark.matches ? "dark" : "light");
  dispatchEvent(new Event("theme"));
}

function switchTheme() {
  localStorage.setItem(themeKey, document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || (event.target instanceof Element && event.target.closest("input, textarea, select, dialog"))) return;
  const entry = menu[Number(event.key) - 1];
  if (entry) go(link(entry.page));
  if (event.key === "/") {
    event.preventDefault();
    document.getElementById("find")?.focus();
  }
}

/** @param {KeyboardEvent & {currentTarget: HTMLInputElement}} event */
function find({ key, currentTarget: box }) {
  const text = box.value.trim();
  if (key !== "Enter" || !text) return;
  go(/^\d+([_+]\d+)?$/.test(text) ? jobLink(text) : link("jobs", { text }));
  box.value = "";
  focusPage();
}

const focusPage = () => document.querySelector("main")?.focus();

/** @param {{me: Visitor}} props */
function Shell({ me }) {
  const { page, name, params } = here();
  const current = pages.find((entry) => entry.page === page);
  const leaving = useAction();
  document.title = `${current?.title ?? "Not found"} ${page === "job" ? name : ""} · ${me.cluster}`;
  return html`
    <div class="shell">
      <button class="skip" onClick=${focusPage}>Skip to the page</button>
      <aside>
        <div>
          <div class="brand"><img src="icon.svg" width="32" height="32" alt="" /><div><b>Sluice</b><span class="faint">${me.cluster}</span></div></div>
          <input id="find" type="search" placeholder="Find a job  ( / )" aria-label="Find a job" onKeyDown=${find} />
          <nav aria-label="Pages">
            ${menu.map((entry, i) => html`<a href=${link(entry.page)} aria-current=${entry === current ? "page" : undefined}>${entry.title}<kbd aria-hidden="true">${i + 1}</kbd></a>`)}
          </nav>
          <div class="visitor">
            <div><b>${me.user}</b><div class="faint">${me.level || "User"}</div></div>
            <div class="row">
              <button onClick=${switchTheme}>Theme</button>
              ${!me.proxied && html`<button onClick=${() => leaving.run(logOut)}>Log out</button>`}
            </div>
            ${leaving.notice}
          </div>
        </div>
      </aside>
      <main tabindex="-1" key=${page}>
        ${current ? html`<${current.view} me=${me} name=${name} params=${params} />` : html`<${Empty}>There is no such page.<//>`}
      </main>
    </div>`;
}

/** @param {{children?: View}} props */
const Door = ({ children }) => html`
  <section class="card door">
    <div class="brand"><img src="icon.svg" width="32" height="32" alt="" /><h1>Sluice</h1></div>
    ${children}
    <p>To log in, run <code>sluice web</code> on the cluster and open the link that it prints. A link works once.</p>
  </section>`;

/** @returns {Promise<Visitor>} */
async function enter() {
  const { page, name } = here();
  if (page === "login") {
    history.replaceState(null, "", link("")); // The token must not stay in the browser's history.
    await logIn(name).catch((error) => Promise.reject(new Error(error.message)));
  }
  return get("me");
}

function App() {
  const [, setAddress] = useState(location.hash);
  const [visit, setVisit] = useState(0);
  const [out, setOut] = useState(false);
  const me = useLoaded(() => enter().then((visitor) => (setOut(false), visitor)), visit);
  useEffect(() => {
    addEventListener("hashchange", () => (here().page === "login" ? setVisit((n) => n + 1) : setAddress(location.hash)));
    addEventListener("logged-out", () => setOut(true));
    addEventListener("keydown", shortcut);
  }, []);
  if (me.error && !(me.error instanceof LoggedOut)) return html`<${Door}><${Notice} tone="bad">${me.error.message}<//><//>`;
  if (out || me.error) return html`<${Door} />`;
  return me.data && html`<${Shell} me=${me.data} />`;
}

prefersDark.addEventListener("change", applyTheme);
applyTheme();
render(html`<${App} />`, document.body);
