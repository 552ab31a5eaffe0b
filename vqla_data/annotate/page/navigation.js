// Going to a frame. Its labels and its picture appear together, or not at all.

import { get, RETRY_MS } from "./api.js";
import { clamp, pause } from "./dom.js";
import { picture } from "./pictures.js";
import { idle, show } from "./saving.js";
import { say, selectedItem, state, update, videoOf } from "./state.js";

let wanted = null;
let travelling = Promise.resolve();

/** The first proposal, else the object with the name that was selected before. */
function selectionFor(view, name) {
  if (view.proposals.length) return { list: "proposals", place: 0 };
  const place = view.labels.objects.findIndex((item) => item.name === name);
  return place < 0 ? null : { list: "objects", place };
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
      show(view, { ...image, loading: false, offline: "", selected: selectionFor(view, selectedItem()?.name) });
      requestAnimationFrame(() => setTimeout(prefetch, 0, index, direction)); // once this one is painted
    } catch (error) {
      update({ offline: error.message });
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
  const sameVideo = videoOf(index) === videoOf(state.index);
  const resting = wanted === null;
  wanted = index;
  update({ index, loading: true, draft: null, rangeStart: sameVideo ? state.rangeStart : null });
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
/** The worst frame of the queue that this round has not been to. */
export function goToReview() {
  const queue = state.progress.queue.map((entry) => entry.index);
  if (!queue.length) return say("Nothing needs review.");
  visited.add(state.index);
  const next = queue.find((index) => !visited.has(index));
  if (next === undefined) visited.clear();
  return go(next ?? queue[0]);
}
