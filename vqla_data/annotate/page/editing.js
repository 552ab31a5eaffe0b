// What can be done to the objects, proposals and questions of the frame in view.

import { clamp } from "./dom.js";
import { change } from "./saving.js";
import { setRangeAction } from "./sequences.js";
import { editable, entries, itemsOf, say, selectedItem, state, update } from "./state.js";

const lastObject = () => ({ list: "objects", place: itemsOf("objects").length - 1 });

export const select = (entry) => update({ selected: entry && { list: entry.list, place: entry.place }, draft: null });

export function selectNext() {
  const all = entries();
  select(all[(all.findIndex(({ item }) => item === selectedItem()) + 1) % all.length] ?? null);
}

function selectProposal(otherwise) {
  update({ selected: state.shown.proposals.length ? { list: "proposals", place: 0 } : otherwise });
}

function dismiss(view, id) {
  view.proposals = view.proposals.filter((proposal) => proposal.id !== id);
  view.dismiss.push(id);
}

function take(view, { id, name, kind, box, action }) {
  dismiss(view, id);
  view.labels.objects.push({ name, kind, box, action, origin: "model" });
  return view.labels.objects.at(-1);
}

/** Change the selected object. Changing a proposal accepts it. */
function changeSelected(edit) {
  const item = selectedItem();
  if (!item || !editable()) return;
  const { list, place } = state.selected;
  change((view) => edit(list === "proposals" ? take(view, item) : view.labels.objects[place], view));
  if (list === "proposals") update({ selected: lastObject() });
}

function redraw(fields) {
  changeSelected((item, view) => {
    if (fields.box && item.origin === "interpolated") view.keyframe = true;
    Object.assign(item, fields, { origin: "manual", doubt: null, line: null });
  });
}

export const setBox = (box) => redraw({ box });

export function nudge(dx, dy) {
  if (!selectedItem()) return;
  const [x1, y1, x2, y2] = selectedItem().box;
  const [x, y] = [clamp(dx, -x1, state.shown.width - x2), clamp(dy, -y1, state.shown.height - y2)];
  if (x || y) setBox([x1 + x, y1 + y, x2 + x, y2 + y]);
}

export function addBox(box) {
  if (!editable()) return;
  if (!state.brush) return update({ draft: box, selected: null, drawing: false });
  const item = { ...state.brush, box, origin: "manual" };
  change((view) => view.labels.objects.push({ ...item }));
  update({ selected: lastObject(), draft: null, drawing: false });
}

/** A tool or an organ names the selected box and the next ones; an action is the selected tool's. */
export function pick(kind, name) {
  if (kind === "action") return setAction(name);
  update({ brush: { kind, name } });
  if (state.draft) addBox(state.draft);
  else if (selectedItem() && (selectedItem().name !== name || selectedItem().doubt)) redraw({ kind, name });
}

export function setAction(action) {
  if (!editable()) return;
  if (selectedItem()?.kind !== "tool") {
    const tools = entries().filter(({ list, item }) => list === "objects" && item.kind === "tool");
    if (tools.length !== 1) return say("Select a tool first: click it, or press Tab.");
    select(tools[0]);
  }
  if (state.rangeStart !== null && state.selected.list === "objects") setRangeAction(action);
  else changeSelected((item) => (item.action = action));
}

export function remove() {
  if (state.draft) return update({ draft: null });
  if (!selectedItem() || !editable()) return;
  const { list, place } = state.selected;
  if (list === "proposals") return reject([selectedItem()]);
  update({ selected: null });
  change((view) => {
    view.labels.objects.splice(place, 1);
    view.labels.labelled = view.source_labelled; // the server counts any object or question as a label
  });
}

export function accept(proposals) {
  if (!proposals.length || !editable()) return;
  change((view) => proposals.forEach((proposal) => take(view, proposal)));
  selectProposal(lastObject());
}

export function reject(proposals) {
  if (!proposals.length || !editable()) return;
  change((view) => proposals.forEach(({ id }) => dismiss(view, id)));
  selectProposal(null);
}

/** The selected proposal, else the first, as a list of one or none. */
export function proposalAtHand() {
  if (!editable()) return [];
  return state.selected?.list === "proposals" && selectedItem() ? [selectedItem()] : state.shown.proposals.slice(0, 1);
}

/** The frame is right as it is, even if it is empty or has a box that was in doubt. */
export function confirm() {
  change(
    (view) => {
      view.reviewed = view.labels.labelled = true;
      for (const item of view.labels.objects) item.doubt = null;
    },
    () => say(state.saved.labels.objects.length ? "Confirmed." : "Confirmed as a frame with nothing in it."),
  );
}

export function toggleStrike(id) {
  change(({ labels }) => {
    labels.struck = labels.struck.includes(id) ? labels.struck.filter((other) => other !== id) : [...labels.struck, id];
  });
}

/** It is about the selected box, or else about the whole frame. */
export function addQuestion(question, answer, then) {
  if (!editable()) return;
  const box = selectedItem()?.box ?? [0, 0, state.shown.width, state.shown.height];
  change(({ labels }) => labels.questions.push({ question, answer, box }), then);
}

export function removeQuestion({ question, answer }) {
  change((view) => {
    const place = view.labels.questions.findIndex((other) => other.question === question && other.answer === answer);
    if (place >= 0) view.labels.questions.splice(place, 1);
    view.labels.labelled = view.source_labelled;
  });
}
