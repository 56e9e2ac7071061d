// The parts that take input.
import { go, here, link } from "./address.js";
import { html, useEffect, useRef, useState } from "./lib/preact.js";
import { Card, Notice } from "./widgets.js";

/** @import { Field, Params, View } from "./types.d.ts" */

/** Runs changes one at a time, and keeps the last one's failure. @param {() => void} [after] */
export function useAction(after) {
  const [state, setState] = useState({ busy: false, failure: "" });
  /** @param {() => Promise<unknown>} change */
  async function run(change) {
    setState({ busy: true, failure: "" });
    try {
      await change();
      setState({ busy: false, failure: "" });
      after?.();
    } catch (error) {
      setState({ busy: false, failure: /** @type {Error} */ (error).message });
    }
  }
  return { run, busy: state.busy, notice: state.failure && html`<${Notice} tone="bad">${state.failure}<//>` };
}

/** It is not controlled, so that data which arrives never undoes what is being typed. @param {{field: Field, value?: string}} props */
function Input({ field: { name, label, type = "text", options, hint, required, fixed }, value = "" }) {
  const shared = { name, required, readonly: fixed, placeholder: hint };
  const control = options
    ? html`<select name=${name}>${options.map((option) => html`<option value=${option} defaultSelected=${option === value}>${option || "Any"}</option>`)}</select>`
    : type === "textarea"
      ? html`<textarea ...${shared} spellcheck=${false} defaultValue=${value} />`
      : type === "checkbox"
        ? html`<input type="checkbox" name=${name} defaultChecked=${Boolean(value)} />`
        : html`<input ...${shared} type=${type} step=${type === "datetime-local" ? 1 : undefined} defaultValue=${value} />`;
  return html`<label class=${type === "textarea" ? "whole" : ""}><span>${label}</span>${control}</label>`;
}

/**
 * @param {{fields: Field[], values?: Params, onSubmit: (values: Params, button: string) => void, inline?: boolean, children: View}} props
 * The children are its buttons.
 */
export function Form({ fields, values = {}, onSubmit, inline, children }) {
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  function submit(event) {
    event.preventDefault();
    const given = Object.fromEntries([...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value)]));
    onSubmit(given, event.submitter?.textContent ?? "");
  }
  return html`
    <form class="fields" key=${JSON.stringify(fields.map(({ name }) => values[name]))} onSubmit=${submit}>
      ${fields.map((field) => html`<${Input} field=${field} value=${values[field.name]} />`)}
      <div class=${inline ? "row" : "row whole"}>${children}</div>
    </form>`;
}

/** A form whose values live in the address. @param {{fields: Field[], defaults?: Params}} props */
export function Filters({ fields, defaults }) {
  const { path, params } = here();
  const apply = (/** @type {Params} */ given) => go(link(path, { ...params, ...given, offset: 0 }));
  return html`
    <${Form} fields=${fields} values=${{ ...defaults, ...params }} onSubmit=${apply} inline>
      <button class="primary">Search</button><a class="button" href=${link(path)}>Clear</a>
    <//>`;
}

/** @typedef {{title: string, verb: string, fields?: Field[], values?: Params, text?: string, save: (values: Params) => Promise<unknown>}} Question */

/** @param {Question & {onClose: () => void}} props */
function Dialog({ title, verb, fields = [], values, text, save, onClose }) {
  const element = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const close = () => element.current?.close();
  const action = useAction(close);
  useEffect(() => element.current?.showModal(), []);
  return html`
    <dialog ref=${element} onclose=${onClose} aria-label=${title}>
      <${Card} title=${title}>
        ${text && html`<p>${text}</p>`}${action.notice}
        <${Form} fields=${fields} values=${values} onSubmit=${(/** @type {Params} */ given) => action.run(() => save(given))}>
          <button class="primary" disabled=${action.busy}>${verb}</button><button type="button" onClick=${close}>Close</button>
        <//>
      <//>
    </dialog>`;
}

/** Gives a page one dialog, and what opens it. @param {() => void} afterClosing */
export function useDialog(afterClosing) {
  const [question, ask] = useState(/** @type {Question | undefined} */ (undefined));
  function onClose() {
    ask(undefined);
    afterClosing();
  }
  return { ask, dialog: question && html`<${Dialog} ...${question} onClose=${onClose} />` };
}
