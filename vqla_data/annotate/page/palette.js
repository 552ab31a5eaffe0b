// The names of tools, anatomy, actions, targets and phases, with their keys and colours.

import { post } from "./common/api.js";
import { byId, el, fill, onChange, when } from "./common/dom.js";
import { pickName, setAction, setAttribute } from "./editing.js";
import { setPhase } from "./sequences.js";
import { say, selectedItem, state, update } from "./state.js";

export const KINDS = { tool: "Tools", object: "Other objects", organ: "Anatomy", action: "Actions", target: "Targets", phase: "Phases" };
export const OBJECT_KINDS = ["tool", "object", "organ"];
const DIGITS = [..."1234567890"];
export const NAME_KEYS = {
  tool: DIGITS,
  organ: DIGITS.map((digit) => `Shift+${digit}`),
  action: [..."QWERTYUIOPASGHL"],
};
// None is near the reds of tissue.
const COLOURS = {
  tool: ["#4cc9f0", "#8ae65c", "#c59bff", "#2fe0bd", "#7f9fff", "#ff9de2", "#d5f56b", "#a8e6ff", "#6fcf97", "#e0c9ff"],
  organ: ["#ffd84d", "#ffb066", "#f4ecb0"],
};
COLOURS.object = COLOURS.tool.toReversed();
COLOURS.phase = COLOURS.tool;

export const namesOf = (kind) => state.progress.palette[kind].names;
const placeOf = ({ kind, name }) => namesOf(kind).findIndex((choice) => choice.name === name);

export const colourOf = (item) => COLOURS[item.kind]?.[placeOf(item) % COLOURS[item.kind].length] ?? "#c8ced8";
/** False for a tool that `--tools` leaves out. */
export const isAsked = (item) => namesOf(item.kind)[placeOf(item)]?.asked ?? true;
export const hasNames = () => OBJECT_KINDS.some((kind) => namesOf(kind).length);

/** Objects of unknown kind take the digits that the tools leave. */
const keyFor = (kind, place) => (kind === "object" ? DIGITS[namesOf("tool").length + place] : NAME_KEYS[kind]?.[place]);

/** A click on an object's name is for the next box. Only its key also renames the box that the user selected. */
function pick(kind, name, byKey = false) {
  if (kind === "action") setAction(name);
  else if (kind === "target") setAttribute("target", { target: name });
  else if (kind === "phase") setPhase(name);
  else pickName(kind, name, byKey);
}

/** Pick the name that has this key, if one has. */
export function pickByKey(key) {
  for (const kind of Object.keys(KINDS)) {
    const choice = namesOf(kind).find((_, place) => keyFor(kind, place) === key);
    if (!choice) continue;
    pick(kind, choice.name, true);
    return true;
  }
  return false;
}

async function sendName(request) {
  try {
    const { name, progress } = await post("names", request);
    update({ progress, toast: null, brush: request.remove && state.brush?.name === name ? null : state.brush });
    return name;
  } catch (error) {
    say(error.message, true);
  }
}

function nameForm(kind) {
  const input = el("input", { id: `add-${kind}`, placeholder: "+ add", ariaLabel: `Add a name to the ${kind}s` });
  Object.assign(input, { required: true, autocomplete: "off" }).setAttribute("list", `usual-${kind}`);
  const onsubmit = async (event) => {
    event.preventDefault();
    const name = await sendName({ kind, name: input.value });
    if (!name) return;
    input.value = "";
    if (state.draft && OBJECT_KINDS.includes(kind)) {
      byId("stage").focus();
      pick(kind, name);
    }
  };
  return el("form", { onsubmit }, input, el("datalist", { id: `usual-${kind}` }));
}

/** The name of this kind that is in force: the next box's, the selected tool's, or the frame's phase. */
function current(kind) {
  if (OBJECT_KINDS.includes(kind)) return state.brush?.kind === kind ? state.brush.name : undefined;
  return kind === "phase" ? state.shown?.labels.tags.phase : selectedItem()?.[kind];
}

function chip(kind, { name, added, asked }, place) {
  const key = keyFor(kind, place)?.replace("Shift+", "⇧");
  const title = asked ? "" : "Left out by --tools: nothing is asked about it";
  const drop = { title: `Remove the name ${name}`, ariaLabel: `Remove the name ${name}`, onclick: () => sendName({ kind, name, remove: true }) };
  return el(
    `span.chip${when(name === current(kind), "on")}${when(!asked, "unasked")}`,
    { style: { "--colour": colourOf({ kind, name }) }, title },
    el("button", { onclick: () => pick(kind, name) }, key && el("kbd", {}, key), name),
    added && el("button.drop", drop, "×"),
  );
}

/** The choices of a kind that are no name. */
function otherChips(kind) {
  const plain = (text, onclick, on) => el(`span.chip.dim${when(on, "on")}`, { style: { "--colour": "#c8ced8" } }, el("button", { onclick }, text));
  if (OBJECT_KINDS.includes(kind) || !namesOf(kind).length) return [];
  const unjudged = kind === "action" && plain("not judgeable", () => setAction(null, true), selectedItem()?.unjudged);
  return [plain("none", () => pick(kind, null)), unjudged];
}

const chipsId = (kind) => (kind === "object" ? "other-objects" : `${kind}s`);

export function buildPalette() {
  for (const [kind, title] of Object.entries(KINDS)) {
    byId("palette").append(el("div", {}, el("h2", {}, title, nameForm(kind)), el("div.chips", { id: chipsId(kind) })));
  }
}

export const drawPalette = onChange(
  () => [JSON.stringify(state.progress.palette), ...Object.keys(KINDS).map(current), selectedItem()?.unjudged],
  () => {
    for (const kind of Object.keys(KINDS)) {
      const { names, open, usual } = state.progress.palette[kind];
      fill(byId(chipsId(kind)), [...names.map((choice, place) => chip(kind, choice, place)), ...otherChips(kind)]);
      byId(chipsId(kind)).parentNode.hidden = !open && !names.length;
      byId(`add-${kind}`).hidden = !open;
      byId(`usual-${kind}`).replaceChildren(...usual.map((value) => el("option", { value })));
    }
  },
);
