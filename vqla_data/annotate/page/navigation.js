// Going to a frame. Its labels and its picture appear together, or not at all.

import { get, RETRY_MS } from "./common/api.js";
import { clamp, pause } from "./common/dom.js";
import { picture } from "./pictures.js";
import { idle, lostTouch, show } from "./saving.js";
import { itemsOf, say, selectedItem, state, update, videoOf } from "./state.js";

let wanted = null;
let travelling = Promise.resolve();

/** The selection follows its object's track, and never passes to another object. */
function selectionFor(view) {
  const sameVideo = state.saved && videoOf(state.saved.index) === videoOf(view.index);
  const following = sameVideo ? (selectedItem() ? selectedItem().track : state.following) : null;
  for (const list of following ? ["proposals", "objects"] : []) {
    const place = itemsOf(list, view).findIndex((item) => item.track === following);
    if (place >= 0) return { following, selected: { list, place, carried: true } };
  }
  return { following, selected: null };
}

async function load(index) {
  const image = picture(index).then(
    (element) => ({ picture: element, pictureError: "" }),
    (error) => ({ picture: null, pictureError: error.message }),
  );
  await idle();
  const view = await get(`frames/${index}`);
  return [view, await image];
}

function prefetch(index, direction) {
  for (const other of [index + direction, index + 2 * direction, index - direction]) {
    if (other >= 0 && other < state.outline.numbers.length) picture(other).catch(() => {});
  }
}

// One frame loads at a time, so a held key skips frames and builds up no backlog.
async function travel() {
  while (wanted !== null) {
    const index = wanted;
    try {
      const [view, image] = await load(index);
      if (index !== wanted) continue;
      const direction = index < state.saved?.index ? -1 : 1;
      show(view, { ...image, loading: false, offline: "", ...selectionFor(view) });
      requestAnimationFrame(() => setTimeout(prefetch, 0, index, direction)); // once this one is painted
    } catch (error) {
      lostTouch(error);
      await pause(RETRY_MS);
      continue;
    }
    wanted = null;
    history.replaceState(null, "", `#${index}`);
  }
}

export function go(index) {
  index = clamp(index, 0, state.outline.numbers.length - 1);
  if (index === state.index && !state.loading && state.picture) return travelling;
  if (state.draft) return say("This frame has a box without a name. Name it, or drop it with Esc.", true);
  const sameVideo = videoOf(index) === videoOf(state.index);
  const resting = wanted === null;
  wanted = index;
  update({ index, loading: true, pointed: null, rangeStart: sameVideo ? state.rangeStart : null });
  if (resting) travelling = travel();
  return travelling;
}

/** The first frame of the video in view with this number, or a higher one. */
export function goToNumber(number) {
  const { first, count } = videoOf(state.index);
  const place = state.outline.numbers.slice(first, first + count).findIndex((other) => other >= number);
  return go(first + (place < 0 ? count - 1 : place));
}

const visited = new Set();
/** The first frame of the queue that this round has not been to. */
export function goToReview() {
  const queue = state.queue === "review" ? state.progress.queue.map((entry) => entry.index) : state.progress.informative;
  if (!queue.length) return say("The queue is empty.");
  visited.add(state.index);
  const next = queue.find((index) => !visited.has(index));
  if (next === undefined) visited.clear();
  return go(next ?? queue[0]);
}
