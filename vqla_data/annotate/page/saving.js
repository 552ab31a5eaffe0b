// Edits go to the server one at a time, each on the version that the one before it left.

import { get, post, RETRY_MS } from "./common/api.js";
import { count, pause } from "./common/dom.js";
import { editable, say, selectedItem, state, update } from "./state.js";

const [CONFLICT, OUTDATED, REFUSED] = [409, 410, 422];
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
  const shown = withEdits(saved, jobs);
  let { selected } = state;
  if (selected?.list === "proposals") {
    // Others may have come in meanwhile.
    const place = shown.proposals.findIndex(({ id }) => id === selectedItem()?.id);
    selected = place < 0 ? null : { ...selected, place };
  }
  update({ saved, shown, selected, pending: jobs.length, waiting: jobs.some((job) => job.blocks), ...changes });
}

async function send(job) {
  const { index, version } = state.saved;
  const { labels, keyframe, reviewed, dismiss } = withEdits(state.saved, [job]);
  const request = job.edit ? { do: "save", index, version, labels, keyframe, reviewed, dismiss } : job.request();
  return request && post(job.path ?? "edits", request);
}

/** Frames were removed, or the dataset was built again. The page starts afresh, and then says `text`. */
export function reload(text) {
  sessionStorage.setItem("say", text);
  state.pending = 0;
  location.reload();
}

/** The server does not answer, or not to this page any more. */
export function lostTouch(error) {
  if (error.status !== OUTDATED) return update({ offline: error.message });
  reload(`The dataset's frames have changed.${jobs.length ? ` Your last ${count(jobs.length, "edit")} could not be saved.` : ""}`);
}

async function drain() {
  while (jobs.length) {
    try {
      const answer = await send(jobs[0]);
      const job = jobs.shift();
      const view = answer?.view?.index === state.saved.index ? answer.view : state.saved;
      show(view, { offline: "", progress: answer?.progress ?? state.progress });
      if (answer) job.done(answer);
    } catch (error) {
      if (error.status === CONFLICT || error.status === REFUSED) {
        const view = await get(`frames/${state.saved.index}`).catch(() => state.saved);
        const [refused, ...dropped] = jobs.splice(0);
        refused.refused?.();
        show(view, { offline: "", selected: null });
        const more = dropped.length ? ` Nor were the ${count(dropped.length, "edit")} after it.` : "";
        say(`Not saved. ${error.message}${error.status === CONFLICT ? " This is what is stored now." : ""}${more}`, true);
      } else {
        lostTouch(error);
        await pause(RETRY_MS);
      }
    }
  }
}

/** A job has an `edit` of the frame, or a `request` for a `path`. While one `blocks`, nothing can be edited. */
export function enqueue(job) {
  jobs.push(job);
  if (jobs.length === 1) running = drain();
  show(state.saved, { toast: null });
}

/** Keep a change for undo, and say all that the server found it to do. `then` may give a sentence to put first. */
function remember(then) {
  return ({ view, steps, said }) => {
    if (steps.length) update({ undos: [...state.undos, { index: view.index, steps }], redos: [] });
    const lines = [then?.(steps), ...said].filter(Boolean);
    if (lines.length) say(lines.join("\n"));
  };
}

/** Change the frame in view. `edit` is shown at once, and is run again on the confirmed frame to be sent. */
export function change(edit, then) {
  if (editable()) enqueue({ edit, done: remember(then) });
}

export const onFrame = (fields) => () => ({ index: state.saved.index, version: state.saved.version, ...fields() });

/** Ask for a change that the server works out. */
export function ask(fields, then) {
  if (editable()) enqueue({ request: onFrame(fields), done: remember(then), blocks: true });
}

/** Take in what other tabs, the tracker and the trainer have stored. With `anyway`, also if nothing was. */
export async function catchUp(disturbs, anyway = false) {
  const started = epoch;
  const quiet = () => started === epoch && !jobs.length && !state.loading && !disturbs();
  if (!anyway && !quiet()) return;
  try {
    const { progress, jobs: running } = await get(`progress?unless=${anyway ? "" : state.progress.stamp}`);
    const view = progress && quiet() && (await get(`frames/${state.saved.index}`));
    if (!quiet()) return anyway && update({ progress: { ...progress, stamp: "" } });
    update({ offline: "", jobs: running });
    if (!progress) return;
    const changed = view.version !== state.saved.version;
    show(view, { progress, ...(changed && { selected: null }) });
    if (changed) say("This frame was changed in another tab.");
  } catch (error) {
    lostTouch(error);
  }
}
