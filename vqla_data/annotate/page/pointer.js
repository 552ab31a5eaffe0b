// The mouse on the stage: drawing, moving, resizing, selecting, panning and zooming.

import { byId, clamp } from "./common/dom.js";
import { addBox, select, setBox } from "./editing.js";
import { editable, entries, selectedItem, state, update } from "./state.js";
import { panFrom, toFrame, viewport, zoom } from "./viewport.js";

const REACH = 6; // screen pixels within which an edge is taken, and a press is still a click
const CURSORS = { n: "ns", s: "ns", e: "ew", w: "ew", nw: "nwse", se: "nwse", ne: "nesw", sw: "nesw" };

/** {mode: "draw" | "move" | "resize" | "pan", box, ...} while the mouse is at work. */
export let gesture = null;
let spaceHeld = false;

export function cancelGesture() {
  gesture = null;
}

export function holdSpace(held) {
  spaceHeld = held;
  byId("stage").style.cursor = held ? "grab" : "";
}

const area = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);
const holds = ([x1, y1, x2, y2], [x, y], by = 0) => x >= x1 - by && x <= x2 + by && y >= y1 - by && y <= y2 + by;

/** The edges of a box that the point is on, as compass letters. A small box keeps an inside to be moved by. */
function edgesAt(box, point) {
  const reach = REACH / viewport().scale;
  if (!holds(box, point, reach)) return "";
  const side = (value, low, high, [first, second]) => {
    const inward = Math.min(reach, (high - low) / 4);
    return value <= low + inward ? first : value >= high - inward ? second : "";
  };
  return side(point[1], box[1], box[3], "ns") + side(point[0], box[0], box[2], "we");
}

/** What a drag from this point would do. Inside a box that is not selected, it draws: tools lie inside organs. */
function intent(point) {
  if (state.drawing) return { mode: "draw" };
  const all = entries().filter(({ item }) => item.box).sort((a, b) => area(a.item.box) - area(b.item.box));
  const current = all.find(({ item }) => item === selectedItem());
  const edges = current && edgesAt(current.item.box, point);
  if (edges) return { mode: "resize", edges, entry: current };
  const inside = all.find(({ item }) => holds(item.box, point));
  const bordered = all.find(({ item }) => edgesAt(item.box, point));
  if (bordered) return { mode: "resize", edges: edgesAt(bordered.item.box, point), entry: bordered };
  if (current && holds(current.item.box, point)) return { mode: "move", entry: current, clicked: inside };
  return { mode: "draw", clicked: inside };
}

function dragged({ mode, edges, entry, start }, [x, y]) {
  const { width, height } = state.shown;
  const upright = ([x1, y1, x2, y2]) => {
    const [xs, ys] = [[x1, x2].map((v) => clamp(v, 0, width)), [y1, y2].map((v) => clamp(v, 0, height))];
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  };
  if (mode === "draw") return upright([...start, x, y].map(Math.round));
  const [x1, y1, x2, y2] = entry.item.box;
  if (mode === "resize") {
    const edge = (letter, old, by) => (edges.includes(letter) ? Math.round(old + by) : old);
    const [dx, dy] = [x - start[0], y - start[1]];
    return upright([edge("w", x1, dx), edge("n", y1, dy), edge("e", x2, dx), edge("s", y2, dy)]);
  }
  const dx = clamp(Math.round(x - start[0]), -x1, width - x2);
  const dy = clamp(Math.round(y - start[1]), -y1, height - y2);
  return [x1 + dx, y1 + dy, x2 + dx, y2 + dy];
}

function press(event) {
  if (!state.shown || gesture?.secondClick) return;
  byId("stage").focus({ preventScroll: true });
  byId("stage").setPointerCapture(event.pointerId);
  const from = [event.clientX, event.clientY];
  if (event.button !== 0 || spaceHeld) {
    event.preventDefault();
    gesture = { mode: "pan", from, viewport: viewport() };
  } else if (editable()) {
    const start = toFrame(event);
    gesture = { ...intent(start), from, start, index: state.index, box: null };
    if (gesture.entry) select(gesture.entry);
  }
}

function move(event) {
  if (!state.shown) return;
  const stage = byId("stage");
  if (!gesture) {
    const { mode, edges } = intent(toFrame(event));
    if (!spaceHeld) stage.style.cursor = mode === "resize" ? `${CURSORS[edges]}-resize` : mode === "move" ? "move" : "";
    const { x, y } = stage.getBoundingClientRect();
    stage.style.setProperty("--x", `${event.clientX - x}px`);
    stage.style.setProperty("--y", `${event.clientY - y}px`);
    return;
  }
  const [dx, dy] = [event.clientX - gesture.from[0], event.clientY - gesture.from[1]];
  if (gesture.mode === "pan") return panFrom(gesture.viewport, dx, dy);
  if (gesture.box || Math.hypot(dx, dy) > REACH / 2) gesture.box = dragged(gesture, toFrame(event));
  update();
}

function release(event) {
  if (!gesture) return;
  move(event);
  const { mode, box, entry, clicked } = gesture;
  if (mode === "draw" && !box && state.drawing) {
    gesture.secondClick = true; // as in CVAT: one click for each corner
    return;
  }
  gesture = null;
  if (!box && mode !== "pan") select(clicked ?? entry ?? null);
  else if (box && area(box) > 0 && String(box) !== String(entry?.item.box)) (mode === "draw" ? addBox : setBox)(box);
  update();
}

export function watchPointer() {
  const stage = byId("stage");
  stage.onpointerdown = press;
  stage.onpointermove = move;
  stage.onpointerup = release;
  stage.onpointercancel = () => update(cancelGesture());
  stage.oncontextmenu = (event) => event.preventDefault();
  const wheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -200, 200) / 500), event);
  };
  stage.addEventListener("wheel", wheel, { passive: false });
}
