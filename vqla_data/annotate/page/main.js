import { get } from "./api.js";
import { watchCommands } from "./commands.js";
import { byId } from "./dom.js";
import { buildHeader, drawHeader, drawNotices } from "./header.js";
import { go } from "./navigation.js";
import { drawQueue, drawVideos, OPEN } from "./overview.js";
import { buildPalette, drawPalette } from "./palette.js";
import { drawPanels, watchQuestionForm } from "./panels.js";
import { gesture, watchPointer } from "./pointer.js";
import { catchUp } from "./saving.js";
import { drawStage } from "./stage.js";
import { draws, state, update } from "./state.js";
import { buildStrip, drawStrip } from "./strip.js";

const CATCH_UP_MS = 2000;

async function start() {
  [state.outline, state.progress] = await Promise.all([get("outline"), get("progress")]);
  buildHeader();
  buildPalette();
  buildStrip();
  watchCommands();
  watchPointer();
  watchQuestionForm();
  draws(drawStage, drawHeader, drawNotices, drawPalette, drawPanels, drawVideos, drawQueue, drawStrip);

  const look = () => document.hidden || catchUp(() => gesture !== null);
  setInterval(look, CATCH_UP_MS);
  addEventListener("focus", look);
  addEventListener("resize", () => update());
  addEventListener("beforeunload", (event) => state.pending && event.preventDefault());

  // Where this tab was before a reload, else where the work is.
  const last = parseInt(location.hash.slice(1), 10);
  await go(Number.isNaN(last) ? state.progress.letters.search(OPEN) : last);
}

start().catch((error) => (byId("veil").textContent = error.message));
