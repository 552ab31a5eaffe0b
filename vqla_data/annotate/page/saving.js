// Edits go to the server one at a time, each on the version that the one before it left.

import { get, post, RETRY_MS } from "./api.js";
import { pause } from "./dom.js";
import { editable, say, state, update } from "./state.js";

const jobs = [];
let running = Promise.resolve();
let epoch = 0; // counts this tab's own changes, so that an older answer never replaces a newer one

/** Resolves once nothing is on its way to the server. */
export const idle = () => running;

function withEdits(view, edits) {
  const copy = { ...structuredClone(view), dismiss: [] };
  for (const { edit } of edits) edit?.(copy);
  return copy;
}

/** Show a frame as the server has it, with any edits that it has yet to confirm. */
export function show(saved, changes = {}) {
  epoch += 1;
  const waiting = jobs.some((job) => !job.edit);
  update({ saved, shown: withEdits(saved, jobs), pending: jobs.length, waiting, ...changes });
}

async function send(job) {
  const { index, version } = state.saved;
  const { labels, keyframe, reviewed, dismiss } = withEdits(state.saved, [job]);
  const request = job.edit ? { do: "save", index, version, labels, keyframe, reviewed, dismiss } : job.request();
  return request && post("edits", request);
}

async function drain() {
  while (jobs.length) {
    try {
      const answer = await send(jobs[0]);
      const job = jobs.shift();
      const view = answer?.view.index === state.saved.index ? answer.view : state.saved;
      show(view, { offline: "", progress: answer?.progress ?? state.progress });
      if (answer) job.done({ index: answer.view.index, steps: answer.steps });
    } catch (error) {
      if (error.status === 409 || error.status === 422) {
        const view = await get(`frames/${state.saved.index}`).catch(() => state.saved);
        jobs.splice(0)[0].refused?.();
        show(view, { offline: "", selected: null });
        say(`Not saved. ${error.message}${error.status === 409 ? " This is what is stored now." : ""}`, true);
      } else {
        update({ offline: error.message });
        await pause(RETRY_MS);
      }
    }
  }
}

export function enqueue(job) {
  jobs.push(job);
  if (jobs.length === 1) running = drain();
  show(state.saved, { toast: null });
}

function remember(then) {
  return (change) => {
    if (change.steps.length) update({ undos: [...state.undos, change], redos: [] });
    then?.(change.steps);
  };
}

/** Change the frame in view. `edit` is shown at once, and is run again on the confirmed frame to be sent. */
export function change(edit, then) {
  if (editable()) enqueue({ edit, done: remember(then) });
}

/** Ask for a change that the server works out. */
export function ask(fields, then) {
  const request = () => ({ index: state.saved.index, version: state.saved.version, ...fields() });
  if (editable()) enqueue({ request, done: remember(then) });
}

/** Take in what other tabs and `vqla-train propose` have stored. */
export async function catchUp(disturbs) {
  const started = epoch;
  const quiet = () => started === epoch && !jobs.length && !state.loading && !disturbs();
  if (!quiet()) return;
  try {
    const progress = await get(`progress?unless=${state.progress.stamp}`);
    const view = progress && (await get(`frames/${state.saved.index}`));
    if (!quiet()) return;
    if (state.offline) update({ offline: "" });
    if (!progress) return;
    const changed = view.version !== state.saved.version;
    show(view, { progress, selected: changed ? null : state.selected });
    if (changed) say("This frame was changed in another tab.");
  } catch (error) {
    update({ offline: error.message });
  }
}
