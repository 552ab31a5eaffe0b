// Changes that reach beyond one frame: keyframes, copying, ranges, and undo.

import { count } from "./common/dom.js";
import { dropDraft } from "./editing.js";
import { go } from "./navigation.js";
import { ask, change, enqueue } from "./saving.js";
import { editable, say, state, update, videoOf } from "./state.js";

export function toggleKeyframe() {
  if (!editable()) return;
  const keyframe = !state.shown.keyframe;
  if (!keyframe) update({ selected: null }); // its interpolated boxes may go
  const alone = "Keyframe set. Objects that the next keyframe has too are interpolated up to it.";
  change(
    (view) => (view.keyframe = keyframe),
    (steps) => (!keyframe ? "Keyframe removed." : steps.length > 1 ? "Keyframe set." : alone),
  );
}

export async function copyToNext() {
  const source = state.index;
  if (!editable()) return;
  const { first, count: length } = videoOf(source);
  if (source + 1 === first + length) return say("This is the video's last frame.");
  await go(source + 1);
  if (state.index !== source + 1) return;
  ask(
    () => ({ do: "copy", source }),
    (steps) => !steps.length && "Nothing to copy: this frame has its own labels.",
  );
}

export const toggleRange = () => update({ rangeStart: state.rangeStart === null ? state.index : null });

/** The fields of a request about the marked range, or else about the frame in view. */
export function rangeFields() {
  const other = state.rangeStart ?? state.index;
  return () => ({ other, revision: state.progress.revision });
}

/** `fields` is called once the edits before it are saved, when every object has its track. */
export function askOnRange(fields, then) {
  const range = rangeFields();
  ask(
    () => ({ ...fields(), ...range() }),
    (steps) => {
      update({ rangeStart: null });
      return then?.(steps);
    },
  );
}

export const setPhase = (phase) => askOnRange(() => ({ do: "phase", phase }));
export const confirmRange = () => askOnRange(() => ({ do: "confirm" }), (steps) => `Kept ${count(steps.length, "edit")}.`);

export function revert() {
  update({ selected: null });
  ask(() => ({ do: "revert" }));
}

function step(from, to, word) {
  if (state.loading || state.offline) return;
  if (state.draft) return dropDraft();
  update({ selected: null, following: null });
  enqueue({
    blocks: true,
    request: () => (state[from].length ? { do: "undo", ...state[from].at(-1) } : null),
    refused: () => update({ [from]: state[from].slice(0, -1) }),
    done: ({ view: { index }, steps }) => {
      update({ [from]: state[from].slice(0, -1), [to]: [...state[to], { index, steps }] });
      if (steps.length > 1) say(`${word} on ${count(steps.length, "frame")}.`);
      go(index);
    },
  });
}

export const undo = () => step("undos", "redos", "Undone");
export const redo = () => step("redos", "undos", "Done again");
