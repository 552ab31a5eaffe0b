// Where you are, whether all is saved, and what to know or do next.

import { byId, count, el, fill, onChange } from "./common/dom.js";
import { confirm, settleDoubt } from "./editing.js";
import { acceptStretch, cancel, rejectStretch } from "./jobs.js";
import { goToNumber } from "./navigation.js";
import { hasNames } from "./palette.js";
import { confirmRange, revert } from "./sequences.js";
import { selectedItem, state, titleOf, videoOf } from "./state.js";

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
    const whose = selectedItem() ? `of ${titleOf(selectedItem())}` : state.following ? `of #${state.following}` : "of a selected tool";
    return `Range of ${frames}: pick a phase, or the action or target ${whose}. Esc drops the range.`;
  }
  if (state.draft) return "Name the box: a digit for a tool, Shift and a digit for anatomy, or type a new name into + add.";
  if (!hasNames()) return "Start by adding the names of your tools, anatomy and actions, on the right.";
  if (state.drawing) return "Drag, click two corners, or press Enter for a box to place with the arrows.";
  if (proposals.length) return "Enter accepts the proposal with the thick outline and X rejects it; with Shift, all of them.";
  if (!labels.templated) return "These pairs were imported. Changing a box or an action rewrites them from the templates.";
  if (selectedItem()) {
    const keys = state.selected.carried ? "A letter sets its action" : "A digit renames it, a letter sets its action";
    return `${titleOf(selectedItem())} is selected. ${keys}, and the full stop follows it through the video.`;
  }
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
  el(`p.${kind}`, {}, el("span", {}, text), buttons.filter(Boolean).map(([label, onclick]) => el("button", { onclick: () => onclick() }, label)));

function trackingNotice() {
  const { running, lines } = state.jobs.tracking;
  const here = state.shown.proposals.some((proposal) => proposal.track);
  if (!running && !here) return null;
  const text = running ? lines.join(" · ") : "Tracked. Drag a box to correct it and go on from here.";
  const decisions = here ? [["Accept up to here (;)", acceptStretch], ["Reject from here", rejectStretch]] : [];
  return notice("tracking", text, ...decisions, running && ["Stop", () => cancel("tracking")]);
}

function findingsNotice() {
  const { conflict, findings, labels } = state.shown;
  const keep = [state.rangeStart === null ? "Keep the edit" : "Keep the range's edits", confirmRange];
  if (conflict) return notice("warning", conflict.message, keep, ["Revert to source", revert]);
  if (!findings.length) return null;
  const text = findings.map(({ message }) => message).join("; ");
  const doubtful = labels.objects.findIndex((item) => item.doubt);
  if (doubtful < 0) return notice("warning", text, ["It is right", confirm]);
  const single = [`It is one ${labels.objects[doubtful].name}`, () => settleDoubt(doubtful)];
  return notice("warning", `${text}. If it is two, delete it and draw each.`, single, ["Ask nothing about it", confirm]);
}

function notices() {
  if (state.offline) {
    const lost = state.pending ? `${count(state.pending, "edit")} not saved; trying again.` : "All your edits are saved.";
    return [notice("fault", `${state.offline} ${lost}`)];
  }
  return state.loading ? [] : [findingsNotice(), state.rangeStart === null && trackingNotice()];
}

export const drawNotices = onChange(
  () => [state.offline, state.pending, state.loading, state.shown, state.rangeStart, JSON.stringify(state.jobs.tracking)],
  () => fill(byId("notices"), notices()),
);

export function buildHeader() {
  byId("dataset").textContent = state.outline.name;
  document.title = `${state.outline.name} · vqla annotate`;
  byId("number").onfocus = () => byId("number").select();
  byId("goto").onsubmit = (event) => {
    event.preventDefault();
    const number = parseInt(byId("number").value, 10);
    byId("stage").focus();
    goToNumber(Number.isNaN(number) ? state.outline.numbers[state.index] : number);
  };
}
