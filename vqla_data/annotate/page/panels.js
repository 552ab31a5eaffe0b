// The frame's objects and its QA pairs, as lists.

import { byId, el, onChange, when } from "./dom.js";
import { accept, addQuestion, reject, remove, removeQuestion, select, toggleStrike } from "./editing.js";
import { colourOf, isAsked } from "./palette.js";
import { percent } from "./stage.js";
import { entries, isSelected, state } from "./state.js";

function button(text, title, action) {
  const onclick = (event) => {
    event.stopPropagation();
    action();
  };
  return el("button.small", { title, ariaLabel: title, onclick }, text);
}

function objectRow(entry) {
  const { list, place, item } = entry;
  const proposed = list === "proposals";
  const lacksAction = !proposed && item.kind === "tool" && isAsked(item) && state.progress.palette.action.names.length;
  const note = item.doubt ? "in doubt" : isAsked(item) ? item.origin : "left out";
  const deleteIt = () => {
    select(entry);
    remove();
  };
  return el(
    `li${when(isSelected(list, place), "selected")}${when(proposed, "proposal")}`,
    { style: { "--colour": colourOf(item) }, title: item.box.join(", "), onclick: () => select(entry) },
    el("i.swatch"),
    el("span.text", {}, item.name, " ", item.action ? el("span.dim", {}, item.action) : lacksAction && el("span.lack", {}, "no action")),
    el("span.tag", {}, proposed ? percent(item) : note),
    proposed && button("✓", "Accept", () => accept([item])),
    proposed ? button("×", "Reject", () => reject([item])) : button("×", "Delete", deleteIt),
  );
}

function pairRow(pair) {
  const struck = state.shown.labels.struck.includes(pair.id);
  const free = pair.type === "other" && pair.origin === "manual";
  return el(
    `li${when(struck, "struck")}`,
    { title: pair.box?.join(", ") ?? "" },
    el("span.text", {}, el("span.question", {}, pair.question), " ", el("b", {}, pair.answer)),
    free
      ? button("×", "Delete the question", () => removeQuestion(pair))
      : button(struck ? "↺" : "×", struck ? "Ask it again" : "Strike out", () => toggleStrike(pair.id)),
  );
}

export const drawPanels = onChange(
  () => [state.shown, state.selected, state.loading, state.progress],
  () => {
    const pairs = state.loading ? [] : state.shown.pairs;
    const asked = pairs.filter(({ id }) => !state.shown.labels.struck.includes(id));
    const empty = state.loading ? "" : state.shown.labels.labelled ? "Nothing in view" : "Not labelled yet";
    const rows = entries().map(objectRow);
    byId("objects").replaceChildren(...(rows.length ? rows : [el("li.dim", {}, empty)]));
    byId("pairs").replaceChildren(...pairs.map(pairRow));
    byId("pair-count").textContent = asked.length || "";
  },
);

export function watchQuestionForm() {
  byId("free").onsubmit = (event) => {
    event.preventDefault();
    addQuestion(byId("question").value, byId("answer").value, () => byId("free").reset());
    document.activeElement.blur();
  };
}
