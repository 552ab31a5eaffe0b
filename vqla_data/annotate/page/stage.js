// The picture and its boxes.

import { byId, el, when } from "./common/dom.js";
import { colourOf, isAsked } from "./palette.js";
import { cancelGesture, gesture } from "./pointer.js";
import { entries, isSelected, proposalAtHand, state, titleOf } from "./state.js";
import { placed, viewport } from "./viewport.js";

const LABEL_HEIGHT = 20;

export const percent = (proposal) => `${Math.round(100 * proposal.confidence)}%`;
const size = ([x1, y1, x2, y2]) => `${Math.round(x2 - x1)} × ${Math.round(y2 - y1)}`;

function boxElement(classes, box, colour, ...words) {
  const style = { ...placed(box), "--colour": colour };
  const label = el(`span.label${when(parseFloat(style.top) < LABEL_HEIGHT, "inside")}`, {}, words.filter(Boolean).join(" · "));
  return el(`div.box${classes}`, { style }, label, ["nw", "ne", "sw", "se"].map((corner) => el(`i.${corner}`)));
}

function objectBox({ list, place, item }) {
  const selected = isSelected(list, place);
  const moved = selected && gesture?.entry && gesture.box;
  const proposed = list === "proposals";
  const classes = [
    when(selected, "selected"),
    when(proposed, "proposal"),
    when(proposed && item === proposalAtHand(), "at-hand"),
    when(item.origin === "interpolated", "interpolated"),
    when(item.doubt || !isAsked(item), "unasked"),
  ];
  const name = proposed ? `${titleOf(item)}? ${percent(item)}` : titleOf(item);
  return boxElement(classes.join(""), moved || item.box, colourOf(item), name, item.action, item.target, item.doubt && "in doubt", moved && size(moved));
}

export function drawStage() {
  // A box that was begun on one frame never lands on another.
  if (gesture && gesture.mode !== "pan" && (state.loading || gesture.index !== state.index)) cancelGesture();
  const stage = byId("stage");
  stage.classList.toggle("loading", state.loading);
  stage.classList.toggle("drawing", state.drawing && !gesture);
  byId("veil").textContent = state.loading ? "Loading…" : state.pictureError;
  if (!state.shown) return;

  const sheet = byId("sheet");
  Object.assign(sheet.style, placed([0, 0, state.shown.width, state.shown.height]));
  sheet.classList.toggle("pixels", viewport().scale >= 4);
  if (sheet.firstChild !== state.picture) {
    sheet.replaceChildren(...(state.picture ? [Object.assign(state.picture, { id: "picture" })] : []));
  }

  const boxes = entries().filter(({ item }) => item.box).map(objectBox);
  if (state.pointed) boxes.push(boxElement(".pointed", state.pointed, "#fff"));
  if (gesture?.mode === "draw" && gesture.box) {
    boxes.push(boxElement(".draft", gesture.box, state.brush ? colourOf(state.brush) : "#fff", state.brush?.name, size(gesture.box)));
  } else if (state.draft) {
    boxes.push(boxElement(".draft", state.draft, "#fff", "Pick a name"));
  }
  byId("boxes").replaceChildren(...boxes);
}
