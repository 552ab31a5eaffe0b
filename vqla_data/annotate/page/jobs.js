// What the server does in the background: following boxes, and learning. Their proposals arrive as the page catches up.

import { post } from "./common/api.js";
import { byId, pause } from "./common/dom.js";
import { gesture } from "./pointer.js";
import { catchUp, enqueue, lostTouch, onFrame } from "./saving.js";
import { askOnRange } from "./sequences.js";
import { editable, say, selectedItem, state, update } from "./state.js";

const [BUSY_MS, RESTING_MS] = [500, 2000];
let corrected = null; // {index, track, direction} of the tracked box that was corrected last

const command = (path) => post(path, {}).then((jobs) => update({ jobs }), lostTouch);
export const cancel = (job) => command(`${job}/cancel`);
export const toggleLearning = () => (state.jobs.learning.running ? cancel("learning") : command("learning"));

function follow(fields) {
  if (editable()) enqueue({ path: "tracking", request: onFrame(fields), done: (jobs) => update({ jobs }) });
}

/** Follow the selected object, or else all the frame's. */
export function track(direction) {
  if (state.draft) return say("Name the box first.");
  if (state.selected?.list === "proposals") return say("Accept or correct the proposal first.");
  const place = state.selected?.place;
  follow(() => ({ track: state.saved.labels.objects[place]?.track, direction }));
}

/** After a box was moved: if it was the tracker's, go on from the corrected one. */
export function trackAgain({ track, direction }) {
  if (direction) corrected = { index: state.index, track, direction };
  if (corrected?.index === state.index && corrected.track === track) follow(() => ({ track, direction: corrected.direction }));
}

function decideStretch(accept) {
  const track = selectedItem() ? selectedItem().track : state.following;
  askOnRange(() => ({ do: "stretch", accept, track }));
}

export const acceptStretch = () => decideStretch(true);
export const rejectStretch = () => decideStretch(false);

let wasTracking = false;
function sayWhyTrackingEnded() {
  const { running, lines } = state.jobs.tracking;
  const ended = wasTracking && !running;
  wasTracking = running;
  if (ended) say(lines.join("\n"));
}

export function drawJobs() {
  const { running, lines } = state.jobs.learning;
  const text = lines.join(" ") || "Learns from your labels, and proposes the rest.";
  if (byId("learning").textContent !== text) byId("learning").textContent = text;
  document.querySelector("[data-command=learn]").textContent = running ? "Stop" : "Learn";
  sayWhyTrackingEnded();
}

export async function watchJobs() {
  const look = () => document.hidden || catchUp(() => gesture !== null);
  addEventListener("focus", look);
  for (let waited = 0; ; waited += BUSY_MS) {
    await pause(BUSY_MS);
    if (state.jobs.tracking.running || waited % RESTING_MS === 0) await look();
  }
}
