// The one table of commands. The keys, the buttons and the help all come from it.

import { byId, el } from "./dom.js";
import * as editing from "./editing.js";
import { go, goToReview } from "./navigation.js";
import { NAME_KEYS, pickByKey } from "./palette.js";
import { cancelGesture, gesture, holdSpace } from "./pointer.js";
import * as sequences from "./sequences.js";
import { state, update } from "./state.js";
import { fit, zoom } from "./viewport.js";

const by = (frames) => () => go(state.index + frames);
const proposals = () => state.shown?.proposals ?? [];

// Not on Enter: in a run of proposals, that would call a frame empty where the model merely found nothing.
function confirm() {
  if (state.shown?.conflict) sequences.confirmRange();
  else if (!state.draft) editing.confirm();
}

function escape() {
  cancelGesture();
  update({ selected: null, draft: null, drawing: false, rangeStart: null, toast: null });
}

// name: [keys, description, action]. A row without an action is only for the help.
const GROUPS = {
  Frames: {
    next: [["F"], "Next frame", by(1)],
    previous: [["D"], "Previous frame", by(-1)],
    forward: [["V"], "Ten frames on", by(10)],
    back: [["C"], "Ten frames back", by(-10)],
    review: [["J"], "Next frame to review", goToReview],
    zoomIn: [["+", "="], "Zoom in, or use the wheel", () => zoom(1.5)],
    zoomOut: [["-"], "Zoom out", () => zoom(1 / 1.5)],
    fit: [["Z"], "Show the whole frame", fit],
    pan: [["Space"], "Hold and drag to pan, or drag with the right button"],
    help: [["?"], "This help", () => byId("help").showModal()],
  },
  Boxes: {
    draw: [["N"], "New box, also on top of another", () => update({ drawing: !state.drawing, selected: null })],
    tool: [["1 … 0"], "Tool"],
    organ: [["Shift+1 … 0"], "Organ"],
    action: [[`${NAME_KEYS.action.slice(0, 3).join(" ")} …`], "Action"],
    noAction: [["B"], "No action", () => editing.setAction(null)],
    select: [["Tab"], "Select the next box", editing.selectNext],
    nudge: [["Arrows"], "Move it by a pixel; with Shift, by ten"],
    remove: [["Delete", "Backspace"], "Delete it", editing.remove],
    escape: [["Escape"], "Select nothing", escape],
    undo: [["Ctrl+Z"], "Undo", sequences.undo],
    redo: [["Ctrl+Shift+Z", "Ctrl+Y"], "Redo", sequences.redo],
  },
  "Many frames": {
    copy: [["Ctrl+B"], "Copy boxes and actions to the next frame", sequences.copyToNext],
    keyframe: [["K"], "Keyframe: boxes between two are interpolated", sequences.toggleKeyframe],
    range: [["M"], "Start a range; an action key then sets all of it", sequences.toggleRange],
  },
  Review: {
    accept: [["Enter"], "Accept the proposal", () => editing.accept(editing.proposalAtHand())],
    reject: [["X"], "Reject the proposal", () => editing.reject(editing.proposalAtHand())],
    acceptAll: [["Shift+Enter"], "Accept all of the frame's", () => editing.accept(proposals())],
    rejectAll: [["Shift+X"], "Reject all of the frame's", () => editing.reject(proposals())],
    confirm: [["Ctrl+Enter"], "The frame is right as it is, or has nothing in view", confirm],
    revert: [[], "Go back to the source's labels", sequences.revert],
  },
};
const COMMANDS = Object.assign({}, ...Object.values(GROUPS));
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const REPEATING = ["F", "D", "V", "C", "+", "=", "-", "Tab", "Ctrl+Z", "Ctrl+Shift+Z"];

/** Digits go by their place on the keyboard, and so do the letters of a layout that is not Latin. */
function keyOf(event) {
  if (["?", "+", "=", "-"].includes(event.key) && !event.code.startsWith("Digit")) {
    return event.ctrlKey || event.metaKey ? "" : event.key;
  }
  const place = event.code.match(/^(?:Digit(\d)|Key(\w))$/);
  const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : null;
  const key = letter ?? place?.[1] ?? place?.[2] ?? event.key;
  return `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.shiftKey ? "Shift+" : ""}${key}`;
}

function keyDown(event) {
  if (byId("help").open || event.altKey) return;
  const key = keyOf(event);
  const onControl = event.target.matches("input") || (event.target.matches("button") && /^(Enter|Tab| )$/.test(key));
  if (onControl) {
    if (key === "Escape") event.target.blur();
    return;
  }
  const action = Object.values(COMMANDS).find(([keys]) => keys.includes(key))?.[2];
  if (key === " ") holdSpace(true);
  else if (gesture && !["Escape", "F", "D"].includes(key)) return;
  else if (event.key in ARROWS) editing.nudge(...ARROWS[event.key].map((step) => step * (event.shiftKey ? 10 : 1)));
  else if (event.repeat && !REPEATING.includes(key)) return; // a held Enter must not accept what nobody has seen
  else if (action) action();
  else if (!pickByKey(key)) return;
  event.preventDefault();
}

function helpGroup([title, commands]) {
  const row = ([keys, text]) => keys.length > 0 && el("p", {}, el("span", {}, el("kbd", {}, keys[0])), text);
  return el("section", {}, el("h3", {}, title), Object.values(commands).map(row));
}

export function watchCommands() {
  addEventListener("keydown", keyDown);
  addEventListener("keyup", (event) => event.key === " " && holdSpace(false));
  addEventListener("blur", () => holdSpace(false));
  // A click leaves the keys with the frame, not with the button.
  addEventListener("mousedown", (event) => {
    if (event.target.closest("button") && !event.target.closest("dialog")) {
      event.preventDefault();
      document.activeElement.blur();
    }
  });
  for (const button of document.querySelectorAll("[data-command]")) {
    const [[key], text, action] = COMMANDS[button.dataset.command];
    Object.assign(button, { onclick: () => action(), title: key ? `${text} (${key})` : text });
    if (key?.length === 1 && !button.ariaLabel) button.append(el("kbd", {}, key));
  }
  byId("keys").append(...Object.entries(GROUPS).map(helpGroup));
}
