// Progress by video, and the review queue.

import { headers } from "./common/api.js";
import { byId, el, fill, onChange, when } from "./common/dom.js";
import { go } from "./navigation.js";
import { catchUp } from "./saving.js";
import { state, update, videoOf } from "./state.js";

/** The letters of frames that still need work. */
export const OPEN = /[upar]/g;
const RANKS = ["finding", "finding", "action", "proposal"];

const finished = (letters) => letters.replace(OPEN, "").length;

function videoRow(video) {
  const letters = state.progress.letters.slice(video.first, video.first + video.count);
  const done = finished(letters);
  const onclick = () => go(video.first + Math.max(0, letters.search(OPEN)));
  const parts = [el("span.text", {}, video.name), el("span.dim", {}, `${done}/${video.count}`), el("progress", { max: video.count, value: done })];
  return el(`li${when(video === videoOf(state.index), "selected")}`, {}, el("button", { onclick, title: video.name }, parts));
}

export const drawVideos = onChange(
  () => [state.progress.letters, videoOf(state.index)],
  () => {
    const { letters } = state.progress;
    fill(byId("videos"), state.outline.videos.map(videoRow));
    byId("videos").querySelector(".selected").scrollIntoView({ block: "nearest", container: "nearest" });
    byId("done").textContent = `${Math.floor((100 * finished(letters)) / letters.length)}% done`;
  },
);

function queueRow({ index, rank, reason }) {
  const place = `${videoOf(index).name} · ${state.outline.numbers[index]}`;
  const text = el("span.text", {}, place, reason && el("small", {}, reason));
  return el(`li.${RANKS[rank]}`, { data: { index } }, el("button", { onclick: () => go(index), title: reason }, el("i.swatch"), text));
}

const drawQueueRows = onChange(
  () => [state.progress, state.queue],
  () => {
    const { queue, informative, to_review: toReview } = state.progress;
    const review = state.queue === "review";
    const rows = (review ? queue : informative.map((index) => ({ index, rank: 3, reason: "" }))).map(queueRow);
    fill(byId("queue"), rows.length ? rows : [el("li.dim", {}, review ? "Nothing to review" : "Press Learn to rank the frames")]);
    byId("to-review").textContent = review && toReview ? `· ${toReview.toLocaleString("en")}` : "";
  },
);

const scope = () => (byId("scope").control.checked ? `${videoOf(state.index).first}` : undefined);

/** The server cuts the queues to the video in view, if that is asked for. */
function askForScope() {
  if (scope() === headers["X-VQLA-Scope"]) return;
  delete headers["X-VQLA-Scope"];
  if (scope()) headers["X-VQLA-Scope"] = scope();
  catchUp(() => false, true);
}

export function drawQueue() {
  askForScope();
  drawQueueRows();
  for (const row of byId("queue").children) row.classList.toggle("selected", row.dataset.index === `${state.index}`);
}

export function buildQueue() {
  byId("which").onchange = ({ target }) => update({ queue: target.value });
  byId("scope").onchange = askForScope;
}
