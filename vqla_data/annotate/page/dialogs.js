// The two changes that ask first: renaming a class everywhere, and removing frames for good.

import { byId, count, el } from "./common/dom.js";
import { KINDS, namesOf } from "./palette.js";
import { ask, enqueue, onFrame, reload } from "./saving.js";
import { rangeFields } from "./sequences.js";
import { editable, marked, state, update, videoOf } from "./state.js";

function open(id, onYes) {
  const dialog = byId(id);
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "yes" && onYes();
  dialog.showModal();
}

export function openRename() {
  if (!editable()) return;
  const group = ([kind, label]) => el("optgroup", { label }, namesOf(kind).map(({ name }) => el("option", { data: { kind }, value: name }, name)));
  byId("old-name").replaceChildren(...Object.entries(KINDS).map(group).filter(({ children }) => children.length));
  byId("new-name").value = "";
  open("rename", () => {
    const [option] = byId("old-name").selectedOptions;
    update({ brush: null });
    if (option) ask(() => ({ do: "rename", kind: option.dataset.kind, name: option.value, to: byId("new-name").value }));
  });
}

export function openRemoval() {
  if (!editable()) return;
  const [[from = state.index, to = from], { numbers }] = [marked(), state.outline];
  const which = from === to ? `frame ${numbers[from]}` : `the ${to - from + 1} frames ${numbers[from]} to ${numbers[to]}`;
  byId("removed-frames").textContent = `Remove ${which} of ${videoOf(from).name} for good?`;
  const done = ({ removed }) => {
    history.replaceState(null, "", `#${from}`);
    reload(`Removed ${count(removed, "frame")} for good.`);
  };
  open("removal", () => enqueue({ path: "remove", request: onFrame(rangeFields()), done, blocks: true }));
}
