// The names of tools, organs and actions, with their keys and colours.

import { post } from "./api.js";
import { byId, el, onChange, when } from "./dom.js";
import { pick } from "./editing.js";
import { say, selectedItem, state, update } from "./state.js";

const KINDS = { tool: "Tools", organ: "Organs", action: "Actions" };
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

const namesOf = (kind) => state.progress.palette[kind].names;
const placeOf = ({ kind, name }) => namesOf(kind).findIndex((choice) => choice.name === name);

export const colourOf = (item) => COLOURS[item.kind]?.[placeOf(item) % COLOURS[item.kind].length] ?? "#c8ced8";
/** False for a tool that `--tools` leaves out. */
export const isAsked = (item) => namesOf(item.kind)[placeOf(item)]?.asked ?? true;
export const hasNames = () => namesOf("tool").length + namesOf("organ").length > 0;

/** Pick the name that has this key, if one has. */
export function pickByKey(key) {
  const kind = Object.keys(KINDS).find((kind) => NAME_KEYS[kind].includes(key));
  const choice = kind && namesOf(kind)[NAME_KEYS[kind].indexOf(key)];
  if (choice) pick(kind, choice.name);
  return Boolean(choice);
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
    if (state.draft && kind !== "action") {
      input.blur();
      pick(kind, name);
    }
  };
  return el("form", { onsubmit }, input, el("datalist", { id: `usual-${kind}` }));
}

function chip(kind, { name, added, asked }, place) {
  const item = selectedItem();
  const current = kind === "action" ? item?.action : (item ?? state.brush)?.name;
  const key = NAME_KEYS[kind][place]?.replace("Shift+", "⇧");
  const title = asked ? "" : "Left out by --tools: nothing is asked about it";
  const properties = { style: { "--colour": colourOf({ kind, name }) }, title };
  return el(
    `span.chip${when(name === current, "on")}${when(!asked, "unasked")}`,
    properties,
    el("button", { onclick: () => pick(kind, name) }, key && el("kbd", {}, key), name),
    added && el("button.drop", { title: "Remove this name", onclick: () => sendName({ kind, name, remove: true }) }, "×"),
  );
}

export function buildPalette() {
  for (const [kind, title] of Object.entries(KINDS)) {
    byId("palette").append(el("h2", {}, title, nameForm(kind)), el("div.chips", { id: `${kind}s` }));
  }
}

export const drawPalette = onChange(
  () => [state.progress, state.brush, state.shown, state.selected],
  () => {
    for (const kind of Object.keys(KINDS)) {
      const { names, open, usual } = state.progress.palette[kind];
      byId(`${kind}s`).replaceChildren(...names.map((choice, place) => chip(kind, choice, place)));
      byId(`add-${kind}`).hidden = !open;
      byId(`usual-${kind}`).replaceChildren(...usual.map((value) => el("option", { value })));
    }
  },
);
