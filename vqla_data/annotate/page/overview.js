// Progress by video, and the review queue.

import { byId, el, onChange, when } from "./dom.js";
import { go } from "./navigation.js";
import { state, videoOf } from "./state.js";

/** The letters of frames that still need work. */
export const OPEN = /[upar]/g;
const RANKS = ["finding", "finding", "action", "proposal"];

const finished = (letters) => letters.replace(OPEN, "").length;

function videoRow(video) {
  const letters = state.progress.letters.slice(video.first, video.first + video.count);
  const done = finished(letters);
  const onclick = () => go(video.first + Math.max(0, letters.search(OPEN)));
  return el(
    `li${when(video === videoOf(state.index), "selected")}`,
    { onclick, title: video.name },
    el("span.text", {}, video.name),
    el("span.dim", {}, `${done}/${video.count}`),
    el("progress", { max: video.count, value: done }),
  );
}

export const drawVideos = onChange(
  () => [state.progress.letters, videoOf(state.index)],
  () => {
    const { letters } = state.progress;
    byId("videos").replaceChildren(...state.outline.videos.map(videoRow));
    byId("videos").querySelector(".selected").scrollIntoView({ block: "nearest" });
    byId("done").textContent = `${Math.floor((100 * finished(letters)) / letters.length)}% done`;
  },
);

function queueRow({ index, rank, reason }) {
  const place = `${videoOf(index).name} · ${state.outline.numbers[index]}`;
  const properties = { onclick: () => go(index), title: reason, data: { index } };
  return el(`li.${RANKS[rank]}`, properties, el("i.swatch"), el("span.text", {}, place, el("small", {}, reason)));
}

const drawQueueRows = onChange(
  () => [state.progress],
  () => {
    const rows = state.progress.queue.map(queueRow);
    byId("queue").replaceChildren(...(rows.length ? rows : [el("li.dim", {}, "Nothing to review")]));
    byId("to-review").textContent = state.progress.to_review ? state.progress.to_review.toLocaleString("en") : "";
  },
);

export function drawQueue() {
  drawQueueRows();
  for (const row of byId("queue").children) row.classList.toggle("selected", row.dataset.index === `${state.index}`);
}
