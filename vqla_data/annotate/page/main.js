import { get, headers } from "./common/api.js";
import { watchCommands } from "./commands.js";
import { byId } from "./common/dom.js";
import { buildHeader, drawHeader, drawNotices } from "./header.js";
import { drawJobs, watchJobs } from "./jobs.js";
import { go } from "./navigation.js";
import { buildQueue, drawQueue, drawVideos, OPEN } from "./overview.js";
import { buildPalette, drawPalette } from "./palette.js";
import { drawPanels, watchQuestionForm } from "./panels.js";
import { watchPointer } from "./pointer.js";
import { drawStage } from "./stage.js";
import { draws, say, state, update } from "./state.js";
import { buildStrip, drawStrip } from "./strip.js";

async function start() {
  state.outline = await get("outline");
  headers["X-VQLA-Layout"] = state.outline.layout;
  Object.assign(state, await get("progress"));
  buildHeader();
  buildPalette();
  buildQueue();
  buildStrip();
  watchCommands();
  watchPointer();
  watchQuestionForm();
  draws(drawStage, drawHeader, drawNotices, drawPalette, drawPanels, drawVideos, drawQueue, drawStrip, drawJobs);

  watchJobs();
  addEventListener("resize", () => update());
  addEventListener("beforeunload", (event) => (state.pending || state.draft) && event.preventDefault());

  // Where this tab was before a reload, else where the work is.
  const last = parseInt(location.hash.slice(1), 10);
  await go(Number.isNaN(last) ? state.progress.letters.search(OPEN) : last);
  byId("stage").focus({ preventScroll: true });
  if (sessionStorage.getItem("say")) say(sessionStorage.getItem("say"));
  sessionStorage.removeItem("say");
}

start().catch((error) => (byId("veil").textContent = error.message));
