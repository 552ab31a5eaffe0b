// Where you are, whether all is saved, and what to know or do next.

import { byId, count, el, onChange } from "./dom.js";
import { confirm } from "./editing.js";
import { goToNumber } from "./navigation.js";
import { hasNames } from "./palette.js";
import { confirmRange, revert } from "./sequences.js";
import { selectedItem, state, videoOf } from "./state.js";

const command = (name) => document.querySelector(`[data-command=${name}]`);

function status() {
  if (state.offline) return state.pending ? ["fault", "Not saved"] : ["fault", "Offline"];
  if (state.pending) return ["busy", "Saving…"];
  return state.draft ? ["busy", "Box has no name"] : ["saved", "Saved"];
}

function hint() {
  if (state.loading || !state.picture) return "";
  const { labels, proposals } = state.shown;
  if (state.rangeStart !== null) {
    const frames = count(Math.abs(state.index - state.rangeStart) + 1, "frame");
    return `Range of ${frames}: go to its other end, select a tool and press an action's key. Esc drops the range.`;
  }
  if (!hasNames()) return "Start by adding the names of your tools, organs and actions, on the right.";
  if (state.draft) return "Name the box: a digit for a tool, Shift and a digit for an organ.";
  if (state.drawing) return "Drag, or click two corners.";
  if (proposals.length) return "Enter accepts the proposal and X rejects it; with Shift, all of them.";
  if (!labels.templated) return "These pairs were imported. Changing a box or an action rewrites them from the templates.";
  if (selectedItem()) return "A key sets its name or action. Drag to move it; N starts another box; Tab selects the next.";
  return labels.labelled ? "Drag to draw, click to select. F and D turn the frames." : "Drag to draw a box, or press Ctrl+Enter if nothing is in view.";
}

export function drawHeader() {
  const video = videoOf(state.index);
  byId("video").textContent = video.name;
  if (document.activeElement !== byId("number")) byId("number").value = state.outline.numbers[state.index];
  byId("position").textContent = `${state.index - video.first + 1} of ${video.count}`;
  [byId("status").className, byId("status").textContent] = status();
  byId("hint").textContent = hint();
  command("draw").ariaPressed = state.drawing;
  command("keyframe").ariaPressed = !state.loading && state.shown.keyframe;
  command("range").ariaPressed = state.rangeStart !== null;
  command("undo").disabled = !state.undos.length;
  command("redo").disabled = !state.redos.length;
  command("revert").hidden = state.loading || !state.shown.edited;
  const { toast } = state;
  Object.assign(byId("toast"), { hidden: !toast, textContent: toast?.text ?? "", className: toast?.fault ? "fault" : "" });
}

const notice = (kind, text, ...buttons) =>
  el(`p.${kind}`, {}, el("span", { title: text }, text), buttons.map(([label, onclick]) => el("button", { onclick }, label)));

function notices() {
  if (state.offline) {
    const lost = state.pending ? `${count(state.pending, "edit")} not saved; trying again.` : "All your edits are saved.";
    return [notice("fault", `${state.offline} ${lost}`)];
  }
  if (state.loading) return [];
  const { conflict, findings } = state.shown;
  const keep = [state.rangeStart === null ? "Keep the edit" : "Keep the range's edits", confirmRange];
  if (conflict) return [notice("warning", conflict.message, keep, ["Revert to source", revert])];
  if (!findings.length) return [];
  return [notice("warning", findings.map(({ message }) => message).join("; "), ["It is right", confirm])];
}

export const drawNotices = onChange(
  () => [state.offline, state.pending, state.loading, state.shown, state.rangeStart],
  () => byId("notices").replaceChildren(...notices()),
);

export function buildHeader() {
  byId("dataset").textContent = state.outline.name;
  document.title = `${state.outline.name} · vqla annotate`;
  byId("number").onfocus = () => byId("number").select();
  byId("goto").onsubmit = (event) => {
    event.preventDefault();
    const number = parseInt(byId("number").value, 10);
    byId("number").blur();
    goToNumber(Number.isNaN(number) ? state.outline.numbers[state.index] : number);
  };
}
