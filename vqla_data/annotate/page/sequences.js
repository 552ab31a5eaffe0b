// Changes that reach beyond one frame: keyframes, copying, ranges, and undo.

import { count } from "./dom.js";
import { go } from "./navigation.js";
import { ask, change, enqueue } from "./saving.js";
import { editable, say, state, update, videoOf } from "./state.js";

export function toggleKeyframe() {
  if (!editable()) return;
  const keyframe = !state.shown.keyframe;
  change(
    (view) => (view.keyframe = keyframe),
    (steps) => {
      const what = keyframe ? "Keyframe set." : "Keyframe removed.";
      const alone = keyframe ? " Boxes that the next keyframe has too are interpolated up to it." : "";
      say(what + (steps.length > 1 ? ` Interpolation changed ${count(steps.length - 1, "frame")}.` : alone));
    },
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
    (steps) => steps.length || say("Nothing to copy: this frame has its own labels."),
  );
}

export const toggleRange = () => update({ rangeStart: state.rangeStart === null ? state.index : null });

function askOnRange(fields, what) {
  const other = state.rangeStart ?? state.index;
  ask(
    () => ({ ...fields, other, revision: state.progress.revision }),
    (steps) => {
      update({ rangeStart: null });
      say(`${what} on ${count(steps.length, "frame")}.`);
    },
  );
}

export function setRangeAction(action) {
  askOnRange({ do: "action", object: state.selected.place, action }, action ? `Set ${action}` : "Cleared the action");
}

export const confirmRange = () => askOnRange({ do: "confirm" }, "Kept the edit");

export function revert() {
  update({ selected: null });
  ask(() => ({ do: "revert" }));
}

function step(from, to) {
  if (state.loading || state.offline) return;
  update({ selected: null, draft: null });
  enqueue({
    request: () => (state[from].length ? { do: "undo", ...state[from].at(-1) } : null),
    refused: () => update({ [from]: state[from].slice(0, -1) }),
    done: (change) => {
      update({ [from]: state[from].slice(0, -1), [to]: [...state[to], change] });
      go(change.index);
    },
  });
}

export const undo = () => step("undos", "redos");
export const redo = () => step("redos", "undos");
