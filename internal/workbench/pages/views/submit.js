// Submits a batch script.
import { go, jobLink } from "../address.js";
import { post } from "../api.js";
import { Form, useAction } from "../forms.js";
import { html, useState } from "../lib/preact.js";
import { Card, Heading, Notice } from "../widgets.js";

/** @import { Params } from "../types.d.ts" */

const example = `#!/bin/sh
#SBATCH --job-name=hello
#SBATCH --ntasks=1
#SBATCH --time=5

srun hostname
`;

export function Submit() {
  const action = useAction();
  const [warned, setWarned] = useState(/** @type {{job_id: number, warnings: string[]} | undefined} */ (undefined));
  /** @param {Params} values */
  async function submit({ script }) {
    const reply = await post("script", script.replaceAll("\r\n", "\n"));
    if (reply.warnings) setWarned(reply);
    else go(jobLink(reply.job_id));
  }
  return html`
    <${Heading} title="Submit a job" />
    ${action.notice}
    ${warned && html`<${Notice} tone="wait">Submitted as <a href=${jobLink(warned.job_id)}>job ${warned.job_id}</a>. ${warned.warnings.join(". ")}<//>`}
    <${Card}>
      <p class="faint">The #SBATCH lines work as with sbatch. The job starts in your home folder, unless --chdir names another.</p>
      <${Form} fields=${[{ name: "script", label: "Batch script", type: "textarea", required: true }]} values=${{ script: example }}
        onSubmit=${(/** @type {Params} */ values) => action.run(() => submit(values))}>
        <button class="primary" disabled=${action.busy}>Submit</button>
      <//>
    <//>`;
}
