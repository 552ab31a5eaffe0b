// The frame's objects and its QA pairs, as lists.

import { byId, el, fill, onChange, when } from "./common/dom.js";
import * as editing from "./editing.js";
import { colourOf, isAsked, namesOf, OBJECT_KINDS } from "./palette.js";
import { percent } from "./stage.js";
import { entries, isSelected, itemsOf, state, titleOf, update } from "./state.js";

const keepClick = (event) => event.stopPropagation();

function button(text, title, action) {
  const onclick = (event) => {
    keepClick(event);
    action();
  };
  return el("button.small", { title, ariaLabel: title, onclick }, text);
}

/** A drop-down list of [text, chosen, action]. */
function menu(title, choices) {
  const onchange = ({ target }) => choices[target.selectedIndex][2]();
  return el("select", { title, ariaLabel: title, onchange }, choices.map(([text, selected]) => el("option", { selected }, text)));
}

/** The selected object's name and track, and whether an organ is operated on. */
function details(item) {
  const names = OBJECT_KINDS.flatMap((kind) => namesOf(kind).map(({ name }) => [name, name === item.name, () => editing.rename(kind, name)]));
  if (!names.some(([, chosen]) => chosen)) names.unshift([item.name, true, () => {}]);
  const tracks = [...new Set([item.track, ...(state.shown.tracks[item.name] ?? [])])].map((track) => [`#${track}`, track === item.track, () => editing.relink(track)]);
  const alone = itemsOf("objects").every((other) => other.kind !== "organ" || other.name === item.name);
  const onchange = ({ target }) => editing.setAttribute("operated", { operated: target.checked });
  return el(
    "div.details",
    { onclick: keepClick },
    menu("Its name on this frame", names),
    item.track && !item.id && menu("The object that it is", [...tracks, ["a new one", false, () => editing.relink(null)]]),
    item.kind === "organ" && el("label", {}, el("input", { type: "checkbox", checked: item.operated ?? alone, onchange }), "operated on"),
  );
}

function doings(item, proposed) {
  const each = [item, ...(item.also ?? [])].map(({ action, target }) => [action, target].filter(Boolean).join(" → "));
  const text = [item.unjudged && "not judgeable", ...each].filter(Boolean).join(", ");
  const lacks = !proposed && item.kind === "tool" && isAsked(item) && namesOf("action").length > 0;
  return text ? el("span.dim", {}, text) : lacks && el("span.lack", {}, "no action");
}

function objectRow(entry) {
  const { list, place, item } = entry;
  const proposed = list === "proposals";
  const note = item.doubt ? "in doubt" : !isAsked(item) ? "left out" : item.box ? item.origin : "no box";
  const deleteIt = () => {
    editing.select(entry);
    editing.remove();
  };
  return el(
    `li${when(isSelected(list, place), "selected")}${when(proposed, "proposal")}`,
    { style: { "--colour": colourOf(item) }, title: item.box?.join(", ") ?? "", onclick: () => editing.select(entry) },
    el("i.swatch"),
    el("span.text", {}, titleOf(item), " ", doings(item, proposed)),
    el("span.tag", {}, proposed ? percent(item) : note),
    proposed && button("✓", "Accept", () => editing.accept([item])),
    proposed ? button("×", "Reject", () => editing.reject([item])) : button("×", "Delete", deleteIt),
    isSelected(list, place) && details(item),
  );
}

function pairRow(pair) {
  const { questions, struck: struckIds, objects } = state.shown.labels;
  const struck = struckIds.includes(pair.id);
  const same = ({ question, answer, box }) => question === pair.question && answer === pair.answer && `${box}` === `${pair.box}`;
  const own = pair.type === "other" && pair.origin === "manual" ? questions.findIndex(same) : -1;
  const about = own >= 0 && objects.find(({ track }) => track && track === questions[own].about);
  const [point, leave] = [pair.box, null].map((pointed) => () => update({ pointed }));
  return el(
    `li${when(struck, "struck")}`,
    { title: pair.box?.join(", ") ?? "", onpointerenter: point, onpointerleave: leave },
    el("span.text", {}, el("span.question", {}, pair.question), " ", el("b", {}, pair.answer)),
    about && el("span.tag", {}, titleOf(about)),
    own >= 0
      ? button("×", "Delete the question", () => editing.removeQuestion(own))
      : button(struck ? "↺" : "×", struck ? "Ask it again" : "Strike out", () => editing.toggleStrike(pair.id)),
  );
}

// By value, so that what the tracker stores for other frames closes no open list.
export const drawPanels = onChange(
  () => [state.loading, JSON.stringify([state.shown, state.selected, state.progress.palette])],
  () => {
    const { pairs = [], unasked = [] } = state.loading ? {} : state.shown;
    const asked = pairs.filter(({ id }) => !state.shown.labels.struck.includes(id));
    const empty = state.loading ? "" : state.shown.nothing_in_view ? "Nothing in view" : "No objects labelled yet";
    const [rows, subject] = [entries().map(objectRow), state.loading ? null : editing.questionSubject()];
    state.pointed = null;
    fill(byId("objects"), rows.length ? rows : [el("li.dim", {}, empty)]);
    fill(byId("pairs"), pairs.map(pairRow));
    byId("pair-count").textContent = asked.length || "";
    byId("unasked").textContent = unasked.length ? `Stored, but not asked: ${unasked.join(", ")}. Build with --questions all to ask.` : "";
    byId("about").textContent = `Its box: ${subject === null ? "the whole frame" : titleOf(itemsOf("objects")[subject])}`;
  },
);

export function watchQuestionForm() {
  byId("free").onsubmit = (event) => {
    event.preventDefault();
    editing.addQuestion(byId("question").value, byId("answer").value, () => byId("free").reset());
    byId("stage").focus();
  };
}
