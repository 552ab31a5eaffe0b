// Where the frame lies on the stage: zoom and pan, and the way between screen and frame pixels.

import { byId, clamp } from "./common/dom.js";
import { state, update } from "./state.js";

const MARGIN = 10;
const MOST = 48;
let chosen = null; // {scale, x, y, size}, or null to fit the stage

const sizeOf = ({ width, height }) => `${width}×${height}`;

function fitted() {
  const { clientWidth, clientHeight } = byId("stage");
  const { width, height } = state.shown;
  const scale = Math.max(0.01, Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height));
  return { scale, x: Math.round((clientWidth - width * scale) / 2), y: Math.round((clientHeight - height * scale) / 2) };
}

/** The zoom lasts from frame to frame while their size is the same. */
export const viewport = () => (chosen?.size === sizeOf(state.shown) ? chosen : fitted());

function choose(next) {
  chosen = next && { scale: next.scale, x: Math.round(next.x), y: Math.round(next.y), size: sizeOf(state.shown) };
  update();
}

export const fit = () => choose(null);
export const panFrom = (start, dx, dy) => choose({ scale: start.scale, x: start.x + dx, y: start.y + dy });

/** The point under the pointer, or else the stage's centre, stays where it is. */
export function zoom(factor, event) {
  if (!state.shown) return;
  const stage = byId("stage").getBoundingClientRect();
  const [cx, cy] = event ? [event.clientX - stage.x, event.clientY - stage.y] : [stage.width / 2, stage.height / 2];
  const { scale, x, y } = viewport();
  const next = clamp(scale * factor, 0, MOST);
  if (next <= fitted().scale) return fit();
  choose({ scale: next, x: cx - ((cx - x) * next) / scale, y: cy - ((cy - y) * next) / scale });
}

export function toFrame({ clientX, clientY }) {
  const stage = byId("stage").getBoundingClientRect();
  const { scale, x, y } = viewport();
  return [(clientX - stage.x - x) / scale, (clientY - stage.y - y) / scale];
}

/** The style that puts an element over a box of the frame. */
export function placed([x1, y1, x2, y2]) {
  const { scale, x, y } = viewport();
  const sides = { left: x + x1 * scale, top: y + y1 * scale, width: (x2 - x1) * scale, height: (y2 - y1) * scale };
  return Object.fromEntries(Object.entries(sides).map(([side, value]) => [side, `${value}px`]));
}
