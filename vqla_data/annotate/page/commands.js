// The one table of commands. The keys, the buttons and the help all come from it.

import { byId, el } from "./common/dom.js";
import { openRemoval, openRename } from "./dialogs.js";
import * as editing from "./editing.js";
import * as jobs from "./jobs.js";
import { go, goToReview } from "./navigation.js";
import { NAME_KEYS, pickByKey } from "./palette.js";
import { cancelGesture, gesture, holdSpace } from "./pointer.js";
import * as sequences from "./sequences.js";
import { editable, proposalAtHand, state, update } from "./state.js";
import { fit, zoom } from "./viewport.js";

const by = (frames) => () => go(state.index + frames);
const proposals = () => state.shown?.proposals ?? [];
const atHand = () => (editable() && proposalAtHand() ? [proposalAtHand()] : []);

// Not on Enter: in a run of proposals, that would call a frame empty where the model merely found nothing.
function confirm() {
  if (state.shown?.conflict) sequences.confirmRange();
  else editing.confirm();
}

function escape() {
  cancelGesture();
  if (state.draft) return editing.dropDraft();
  update({ selected: null, following: null, drawing: false, rangeStart: null, toast: null });
}

// name: [keys, description, action]. A row without an action is only for the help.
const GROUPS = {
  Frames: {
    next: [["F"], "Next frame", by(1)],
    previous: [["D"], "Previous frame", by(-1)],
    forward: [["V"], "Ten frames on", by(10)],
    back: [["C"], "Ten frames back", by(-10)],
    review: [["J"], "Next frame of the queue", goToReview],
    zoomIn: [["+", "="], "Zoom in, or use the wheel", () => zoom(1.5)],
    zoomOut: [["-"], "Zoom out", () => zoom(1 / 1.5)],
    fit: [["Z"], "Show the whole frame", fit],
    pan: [["Space"], "Hold and drag to pan, or drag with the right button"],
    help: [["?"], "This help", () => byId("help").showModal()],
  },
  Boxes: {
    draw: [["N"], "New box, also on top of another; then Enter places one", editing.toggleDrawing],
    tool: [["1 … 0"], "Tool: names the box that you drew or selected"],
    organ: [["Shift+1 … 0"], "Anatomy; Alt and a digit work on any keyboard"],
    action: [[`${NAME_KEYS.action.slice(0, 3).join(" ")} …`], "Action"],
    noAction: [["B"], "No action", () => editing.setAction(null)],
    unjudged: [["Shift+B"], "The action cannot be judged", () => editing.setAction(null, true)],
    select: [["Tab"], "Select the next box; after the last, go to the buttons"],
    nudge: [["Arrows"], "Move it by a pixel; with Shift, by ten"],
    resize: [["Ctrl+Arrows"], "Resize it"],
    remove: [["Delete", "Backspace"], "Delete it", editing.remove],
    escape: [["Escape"], "Select nothing; leave the buttons", escape],
    undo: [["Ctrl+Z"], "Undo", sequences.undo],
    redo: [["Ctrl+Shift+Z", "Ctrl+Y"], "Redo", sequences.redo],
  },
  "Many frames": {
    copy: [["Ctrl+B"], "Copy boxes and actions to the next frame", sequences.copyToNext],
    keyframe: [["K"], "Keyframe: boxes between two are interpolated", sequences.toggleKeyframe],
    range: [["M"], "Start a range; an action, target or phase then sets all of it", sequences.toggleRange],
    rename: [[], "Rename a class in every frame", openRename],
    removal: [[], "Remove this frame, or the marked range, for good", openRemoval],
  },
  Tracking: {
    track: [["."], "Follow the selected box forwards, or all boxes", () => jobs.track(1)],
    trackBack: [[","], "Follow backwards", () => jobs.track(-1)],
    acceptStretch: [[";"], "Accept the tracked boxes up to here, or in the range", jobs.acceptStretch],
    rejectStretch: [["Ctrl+X"], "Reject them from here on", jobs.rejectStretch],
    stop: [["Ctrl+."], "Stop following", () => jobs.cancel("tracking")],
    learn: [[], "Learn from the labelled frames, and propose for the rest", jobs.toggleLearning],
  },
  Review: {
    accept: [["Enter"], "Accept the proposal", () => (state.drawing ? editing.placeBox() : editing.accept(atHand()))],
    reject: [["X"], "Reject the proposal", () => editing.reject(atHand())],
    acceptAll: [["Shift+Enter"], "Accept all of the frame's", () => editing.accept(proposals())],
    rejectAll: [["Shift+X"], "Reject all of the frame's", () => editing.reject(proposals())],
    confirm: [["Ctrl+Enter"], "The frame is right as it is, or has nothing in view", confirm],
    revert: [[], "Go back to the source's labels", sequences.revert],
  },
};
const COMMANDS = Object.assign({}, ...Object.values(GROUPS));
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PLACES = { Period: ".", Comma: ",", Semicolon: ";" };
const REPEATING = ["F", "D", "V", "C", "+", "=", "-", "Ctrl+Z", "Ctrl+Shift+Z"];

/** A key means the character that it types, whatever the layout needs for that: on AZERTY, digits take Shift. */
function keyOf({ key, code, shiftKey, altKey, ctrlKey, metaKey }) {
  const [control, digit] = [ctrlKey || metaKey ? "Ctrl+" : "", code.match(/^Digit(\d)$/)?.[1]];
  if (altKey) return digit && !control ? `Shift+${digit}` : "";
  if (/^[\d?+=.,;-]$/.test(key)) return control + key;
  if (digit) return shiftKey ? `${control}Shift+${digit}` : "";
  // The letters and the punctuation of a layout that is not Latin go by their place.
  const foreign = /^[^\p{Script=Latin}\P{L}]$/u.test(key) && (PLACES[code] ?? code.match(/^Key(\w)$/)?.[1]);
  return `${control}${shiftKey ? "Shift+" : ""}${foreign || (key.length === 1 ? key.toUpperCase() : key)}`;
}

/** Whether the key was used. A focused control keeps the keys that work it. */
function press(event, key) {
  const action = Object.values(COMMANDS).find(([keys]) => keys.includes(key))?.[2];
  if (key === " ") holdSpace(true);
  else if (gesture && !["Escape", "F", "D"].includes(key)) return false;
  else if (event.key === "Tab") return editing.selectNext(event.shiftKey ? -1 : 1);
  else if (event.key in ARROWS) {
    const [dx, dy] = ARROWS[event.key].map((step) => step * (event.shiftKey ? 10 : 1));
    return editing.nudge(dx, dy, key.startsWith("Ctrl+"));
  } else if (event.repeat && !REPEATING.includes(key)) return false; // a held Enter must not accept what nobody has seen
  else if (action) action();
  else return pickByKey(key);
  return true;
}

function keyDown(event) {
  const key = keyOf(event);
  if (document.querySelector("dialog[open]") || !key) return;
  const control = event.target.closest("input, select, button");
  const typing = control?.matches("select, input:not([type=checkbox])");
  if (control && key === "Escape") return byId("stage").focus();
  if (typing || (control && (["Enter", " "].includes(key) || event.key === "Tab"))) return;
  if (!press(event, key)) return;
  event.preventDefault();
  if (control && !byId("help").open) byId("stage").focus();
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
      byId("stage").focus({ preventScroll: true });
    }
  });
  // The first click of a double click may have put another row's button under the pointer.
  const once = (event) => event.detail > 1 && event.target.closest("#right button, #notices button") && event.stopPropagation();
  addEventListener("click", once, { capture: true });
  for (const button of document.querySelectorAll("[data-command]")) {
    const [[key], text, action] = COMMANDS[button.dataset.command];
    Object.assign(button, { onclick: () => action(), title: key ? `${text} (${key})` : text });
    if (key?.length === 1 && !button.ariaLabel) button.append(el("kbd", {}, key));
  }
  byId("keys").append(...Object.entries(GROUPS).map(helpGroup));
}
