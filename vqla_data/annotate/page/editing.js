// What can be done to the objects, proposals and questions of the frame in view.

import { clamp } from "./common/dom.js";
import { trackAgain } from "./jobs.js";
import { ask, change } from "./saving.js";
import { askOnRange } from "./sequences.js";
import { editable, entries, itemsOf, say, selectedItem, state, update } from "./state.js";

export const select = (entry) => update({ selected: entry && { list: entry.list, place: entry.place }, following: null });

/** False if there is no further box, so that Tab goes on to the page's controls. */
export function selectNext(step) {
  const all = entries();
  const next = all[all.findIndex(({ item }) => item === selectedItem()) + step];
  if (next) select(next);
  return Boolean(next);
}

function dismiss(view, id) {
  view.proposals = view.proposals.filter((proposal) => proposal.id !== id);
  view.dismiss.push(id);
}

/** Where a proposal will be among the objects: a tracked one takes the place of its object's interpolated box. */
function placeFor({ labels: { objects } }, { track }) {
  const place = objects.findIndex((item) => track && item.track === track);
  return place < 0 ? objects.length : place;
}

function take(view, proposal) {
  const { id, name, kind, box, action, target, track } = proposal;
  const place = placeFor(view, proposal);
  dismiss(view, id);
  view.labels.objects[place] = { name, kind, action, target, track, ...view.labels.objects[place], box, origin: "model" };
  return view.labels.objects[place];
}

/** Change the selected object. Changing a proposal accepts it. */
function changeSelected(edit) {
  const item = selectedItem();
  if (!item || !editable()) return;
  const proposed = state.selected.list === "proposals";
  const selected = { ...state.selected, list: "objects", place: proposed ? placeFor(state.shown, item) : state.selected.place };
  change((view) => edit(proposed ? take(view, item) : view.labels.objects[selected.place]));
  update({ selected });
}

export const rename = (kind, name) => changeSelected((item) => Object.assign(item, { kind, name, origin: "manual", doubt: null, line: null }));

export function setBox(box) {
  const before = selectedItem();
  changeSelected((item) => Object.assign(item, { box, origin: "manual", doubt: null, line: null }));
  if (before) trackAgain(before);
}

/** Move the box, or its right and lower edges. False if none is selected. */
export function nudge(dx, dy, resize) {
  const old = state.draft ?? selectedItem()?.box;
  if (!old) return false;
  const [[x1, y1, x2, y2], { width, height }] = [old, state.shown];
  const [x, y] = [clamp(dx, resize ? x1 + 1 - x2 : -x1, width - x2), clamp(dy, resize ? y1 + 1 - y2 : -y1, height - y2)];
  const box = resize ? [x1, y1, x2 + x, y2 + y] : [x1 + x, y1 + y, x2 + x, y2 + y];
  if (state.draft) update({ draft: box });
  else if (x || y) setBox(box);
  return true;
}

export const toggleDrawing = () => update({ drawing: !state.drawing, selected: null, following: null });

export function addBox(box) {
  if (!editable()) return;
  if (!state.brush) {
    if (state.draft) say("The box without a name was replaced by this one.");
    return update({ draft: box, selected: null, drawing: false });
  }
  const item = { ...state.brush, box, origin: "manual" };
  // A label that the source gives without a box gets this one.
  const boxless = itemsOf("objects").findIndex((other) => !other.box && other.name === item.name);
  const place = boxless < 0 ? itemsOf("objects").length : boxless;
  change(({ labels: { objects } }) => (objects[place] = { ...objects[place], ...item }));
  update({ selected: { list: "objects", place }, following: null, draft: null, drawing: false });
}

/** A box in the middle of the frame, for the arrows to move and resize. */
export function placeBox() {
  const { width, height } = state.shown;
  addBox([0.4 * width, 0.4 * height, 0.6 * width, 0.6 * height].map(Math.round));
}

export function dropDraft() {
  update({ draft: null });
  say("The box without a name was dropped.");
}

/** Name the box that waits for a name, and the next ones. With `mayRename`, also a box that the user selected. */
export function pickName(kind, name, mayRename) {
  const item = mayRename && !state.selected?.carried && selectedItem();
  update({ brush: { kind, name } });
  if (state.draft) addBox(state.draft);
  else if (!item) select(null);
  else if (item.name !== name) rename(kind, name);
}

/** Set the selected tool's action or target, or whether the selected organ is operated on; in a range, on all of it. */
export function setAttribute(attribute, values) {
  if (!editable()) return;
  const inRange = state.rangeStart !== null;
  if (!selectedItem() && !state.following) {
    const tools = entries().filter(({ list, item }) => list === "objects" && item.kind !== "organ");
    if (tools.length === 1) update({ selected: { list: "objects", place: tools[0].place, carried: true } });
  }
  const fits = selectedItem() ? (selectedItem().kind === "organ") === (attribute === "operated") : inRange && state.following;
  if (!fits) return say("Select a tool first: click it, or press Tab.");
  if (inRange) askOnRange(() => ({ do: "attribute", track: selectedItem()?.track ?? state.following ?? "", attribute, values }));
  else changeSelected((item) => Object.assign(item, values, attribute === "action" && { also: [] }));
}

export const setAction = (action, unjudged = false) => setAttribute("action", { action, unjudged });

/** Put the selected object on another track of its class, or with null on a new one. */
export const relink = (to) => ask(() => ({ do: "link", track: selectedItem().track, to }));

export function remove() {
  if (state.draft) return dropDraft();
  if (!selectedItem() || !editable()) return;
  const { list, place } = state.selected;
  if (list === "proposals") return reject([selectedItem()]);
  select(null);
  change((view) => view.labels.objects.splice(place, 1));
}

export function accept(proposals) {
  if (!proposals.length || !editable()) return;
  const selected = proposals.length === 1 ? { list: "objects", place: placeFor(state.shown, proposals[0]), carried: true } : null;
  change((view) => proposals.forEach((proposal) => take(view, proposal)));
  update({ selected });
}

export function reject(proposals) {
  if (proposals.length) change((view) => proposals.forEach(({ id }) => dismiss(view, id)));
}

/** The frame is right as it is, even if it is empty. An object in doubt stays in doubt. */
export function confirm() {
  if (!editable()) return;
  if (state.draft) return say("Name the new box first, or drop it with Esc.", true);
  if (state.shown.proposals.length) return say("Accept or reject this frame's proposals first.", true);
  change(
    (view) => (view.reviewed = true),
    () => (state.saved.nothing_in_view ? "Confirmed as a frame with nothing in it." : "Confirmed."),
  );
}

export const settleDoubt = (place) => change((view) => (view.labels.objects[place].doubt = null));

export function toggleStrike(id) {
  change(({ labels }) => {
    labels.struck = labels.struck.includes(id) ? labels.struck.filter((other) => other !== id) : [...labels.struck, id];
  });
}

/** The place of the object that a new question would be about; null for the whole frame. A proposal is no object yet. */
export const questionSubject = () => (state.selected?.list === "objects" && selectedItem()?.box ? state.selected.place : null);

export function addQuestion(question, answer, then) {
  const place = questionSubject();
  change(({ labels, width, height }) => {
    const { box = [0, 0, width, height], track: about } = labels.objects[place] ?? {};
    labels.questions.push({ question, answer, box, about });
  }, then);
}

export const removeQuestion = (place) => change((view) => view.labels.questions.splice(place, 1));
