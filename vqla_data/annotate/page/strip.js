// The film strip around the frame in view, and the timeline of its whole video.

import { byId, clamp, el, onChange, pause, when } from "./common/dom.js";
import { go } from "./navigation.js";
import { colourOf } from "./palette.js";
import { thumbnail } from "./pictures.js";
import { marked, state, update, videoOf } from "./state.js";

// In the order in which they show where several frames share a pixel of the timeline.
const STATES = {
  u: ["unlabelled", "#39414d"],
  s: ["imported", "#6f8fb3"],
  t: ["interpolated", "#2f8f83"],
  e: ["edited", "#5fd48a"],
  a: ["no action", "#b8a04a"],
  p: ["proposals", "#c59bff"],
  r: ["to review", "#ff9f43"],
};
const KEYFRAME = "#ffffff";
const CELL_WIDTH = 96;
const cells = new Map();

/** With Shift, the frame that is left becomes the start of a range. */
function jump(index, event) {
  if (event.shiftKey && state.rangeStart === null) update({ rangeStart: state.index });
  go(index);
}

function cell(index) {
  if (!cells.has(index)) {
    const number = el("span", {}, `${state.outline.numbers[index]}`);
    cells.set(index, el("div", { onclick: (event) => jump(index, event) }, number));
  }
  const [name, colour] = STATES[state.progress.letters[index]];
  const [from, to] = marked();
  const classes = `cell${when(index === state.index, "current")}${when(index >= from && index <= to, "ranged")}${when(state.progress.keyframes.includes(index), "keyframe")}`;
  const element = Object.assign(cells.get(index), { className: classes.replaceAll(".", " "), title: name });
  element.style.setProperty("--colour", colour);
  return element;
}

// One at a time, and never while the frame itself is awaited.
let filling = false;
async function fillThumbnails() {
  if (filling) return;
  filling = true;
  await pause(100); // the frame is painted first
  while (!state.loading) {
    const empty = [...cells].filter(([, element]) => !element.dataset.tried);
    if (!empty.length) break;
    const [index, element] = empty.sort(([a], [b]) => Math.abs(a - state.index) - Math.abs(b - state.index))[0];
    element.dataset.tried = "yes";
    await thumbnail(index).then((image) => element.prepend(image), () => {});
  }
  filling = false;
}

function drawCells({ first, count }) {
  const length = Math.min(count, Math.max(1, Math.floor(byId("strip").clientWidth / CELL_WIDTH)));
  const start = clamp(state.index - Math.floor(length / 2), first, first + count - length);
  for (const index of cells.keys()) if (index < start || index >= start + length) cells.delete(index);
  byId("strip").replaceChildren(...Array.from({ length }, (_, place) => cell(start + place)));
  fillThumbnails();
}

function drawTimeline({ first, count }) {
  const canvas = byId("timeline");
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  const context = Object.assign(canvas, { width, height }).getContext("2d");
  const paint = (colour, from, to, top, bottom) => {
    const [left, right] = [from, to].map((place) => Math.floor((place * width) / count));
    context.fillStyle = colour;
    context.fillRect(left, height * top, Math.max(right - left, 2), height * (bottom - top));
    return [left, right];
  };
  const letters = state.progress.letters.slice(first, first + count);
  for (const [letter, [, colour]] of Object.entries(STATES)) {
    for (const run of letters.matchAll(`${letter}+`)) paint(colour, run.index, run.index + run[0].length, 0.2, 0.45);
  }
  for (const index of state.progress.keyframes) paint(KEYFRAME, index - first + 0.3, index - first + 0.7, 0.05, 0.2);
  let start = -first;
  context.font = `${10 * devicePixelRatio}px system-ui, sans-serif`;
  for (const [name, length] of state.progress.phases) {
    if (name && start < count && start + length > 0) {
      const [left, right] = paint(colourOf({ kind: "phase", name }), Math.max(start, 0), start + length, 0.55, 0.98);
      context.fillStyle = "#0c0f13";
      if (context.measureText(name).width < right - left - 6) context.fillText(name, left + 3, height * 0.88);
    }
    start += length;
  }
  const [from, to] = marked();
  if (from !== undefined) paint("#4c9dff66", from - first, to - first + 1, 0, 1);
  const middle = state.index - first + 0.5;
  paint("#4c9dff", middle - count / width, middle + (2 * count) / width, 0, 1);
}

export const drawStrip = onChange(
  () => [state.index, state.loading, state.progress, state.rangeStart, innerWidth],
  () => {
    drawCells(videoOf(state.index));
    drawTimeline(videoOf(state.index));
  },
);

export function buildStrip() {
  const canvas = byId("timeline");
  canvas.onpointerdown = canvas.onpointermove = (event) => {
    if (event.buttons !== 1) return;
    canvas.setPointerCapture(event.pointerId);
    const { first, count } = videoOf(state.index);
    jump(first + clamp(Math.floor((event.offsetX / canvas.clientWidth) * count), 0, count - 1), event);
  };
  const entry = ([name, colour]) => el("li", { style: { "--colour": colour } }, el("i.swatch"), name);
  byId("legend").append(...[...Object.values(STATES), ["keyframe", KEYFRAME]].map(entry));
}
