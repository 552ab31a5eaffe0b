// The page: the frame with its boxes, the questions, and the timeline that fills in as the analysis goes on.

import { get, post } from "./common/api.js";
import { byId, el, pause, when } from "./common/dom.js";
import { Player } from "./player.js";

const POLL_MS = 1000;
const RESTING_MS = 250; // on a paused frame, before the model looks at it
const JUMP_SECONDS = 5;

const player = new Player(render, fail);
let answered = null; // the last answer, with the time of its frame
let resting;

const percent = (share) => `${100 * share}%`;
const sureness = (confidence) => (confidence === null ? "" : `${Math.round(100 * confidence)}%`);
const clock = (seconds) => new Date(1000 * seconds).toISOString().slice(11, 19).replace(/^(00:)?0?/, "");

function fail(error) {
  byId("progress").textContent = error.message;
  byId("progress").className = "failed";
}

function drawn({ box: [x1, y1, x2, y2], label, colour }, kind = "") {
  const style = { left: percent(x1), top: percent(y1), width: percent(x2 - x1), height: percent(y2 - y1) };
  const selector = `div.box.${kind}${when(y1 < 0.06, "at-top")}${when(x1 > 0.7, "at-right")}`;
  return el(selector, { style: { ...style, "--colour": colour } }, el("span", {}, label));
}

function listed({ label, colour, confidence }) {
  return el("li", {}, el("i", { style: { "--colour": colour } }), label, el("small", {}, sureness(confidence)));
}

function render() {
  const { picture, objects, phase, time, unfamiliar } = player.view;
  byId("picture").src = picture;
  const boxes = (objects ?? []).map((object) => drawn(object));
  if (answered?.box && answered.time === time) {
    boxes.push(drawn({ box: answered.box, label: answered.answer, colour: "#fff" }, "answer"));
  }
  byId("boxes").replaceChildren(...boxes);
  const empty = unfamiliar ? "This frame is unlike those that the model learned from." : "Nothing found.";
  const remarks = [phase && `Phase: ${phase}`, objects ? !objects.length && empty : "Not analysed yet."];
  const lines = remarks.filter(Boolean).map((text) => el("li", {}, text));
  byId("seen").replaceChildren(...lines, ...(objects ?? []).map(listed));
  byId("play").textContent = player.playing ? "Pause" : "Play";
  byId("clock").textContent = `${clock(player.time)} / ${clock(player.duration)}`;
  byId("position").value = player.time;
  byId("playhead").style.setProperty("--share", player.time / player.duration);
  clearTimeout(resting);
  if (!player.playing) resting = setTimeout(() => post("prepare", { time }).catch(fail), RESTING_MS);
}

async function ask(event) {
  event.preventDefault();
  const question = byId("question").value;
  await player.stop();
  const { time } = player.view;
  const entry = el("li", {}, el("small", {}, `${clock(time)} · ${question}`));
  byId("answers").prepend(entry);
  byId("question").select();
  try {
    answered = { time, ...(await post("ask", { time, question })) };
    const { answer, confidence, note } = answered;
    entry.append(el("strong", {}, answer), ` ${sureness(confidence)}`, el("small", {}, note));
    render();
  } catch (error) {
    entry.append(error.message);
  }
}

function showState(state) {
  Object.assign(player, { duration: state.duration, rate: state.rate });
  byId("position").max = state.duration;
  byId("method").textContent = state.method;
  byId("timeline").innerHTML = state.timeline; // the server has escaped its text
  byId("notes").replaceChildren(...state.notes.map((note) => el("li", {}, `Note: ${note}.`)));
  byId("progress").textContent = state.finished ? "All analysed." : `Analysed up to ${clock(state.reached)}…`;
  if (!byId("learned").children.length) byId("learned").append(...state.questions.map((value) => el("option", { value })));
  if (state.failure) fail(new Error(state.failure));
}

async function follow() {
  for (let finished = false; !finished; await pause(POLL_MS)) {
    const state = await get("state");
    showState(state);
    finished = state.finished;
    if (!player.view || (!player.view.objects && state.reached > player.time)) player.seek(player.time);
  }
}

const toggle = () => (player.playing ? player.stop() : player.play());
const KEYS = {
  " ": toggle,
  ArrowLeft: () => player.seek(player.time - JUMP_SECONDS),
  ArrowRight: () => player.seek(player.time + JUMP_SECONDS),
};

byId("play").onclick = toggle;
byId("ask").onsubmit = ask;
byId("question").onfocus = () => player.playing && player.stop();
byId("speed").onchange = ({ target }) => (player.speed = Number(target.value));
byId("position").oninput = ({ target }) => player.seek(target.valueAsNumber);
byId("picture").onload = ({ target }) =>
  byId("frame").style.setProperty("--aspect", target.naturalWidth / target.naturalHeight);
byId("timeline").onpointerdown = ({ target, clientX }) => {
  const lane = target.closest(".lane")?.getBoundingClientRect();
  if (lane) player.seek((player.duration * (clientX - lane.x)) / lane.width);
};
document.onkeydown = (event) => {
  if (!(event.key in KEYS) || event.target.matches("#question, select")) return;
  event.preventDefault();
  KEYS[event.key]();
};
follow().catch(fail);
