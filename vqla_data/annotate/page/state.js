// All that the page knows. Modules change it through `update`, and the views draw it.

export const state = {
  outline: null, // the videos, and each frame's number
  progress: null, // each frame's letter, the review queue and the names
  index: 0, // the frame that is wanted
  loading: true, // until that frame's labels and picture are both there
  picture: null, // its image element
  pictureError: "",
  saved: null, // the frame as the server last confirmed it
  shown: null, // the same, with the edits that are on their way
  pending: 0,
  waiting: false, // for a change whose result only the server knows
  offline: "", // why edits cannot be saved
  selected: null, // {list: "objects" | "proposals", place, carried}; `carried` if the page chose it, not the user
  following: null, // the track that stays selected from frame to frame, also where it is out of view
  pointed: null, // the box of the question under the pointer
  jobs: { tracking: { running: false, lines: [] }, learning: { running: false, lines: [] } },
  queue: "review", // or "informative"
  brush: null, // {kind, name} for the next box
  draft: null, // a box that waits for its name
  drawing: false,
  rangeStart: null,
  undos: [],
  redos: [],
  toast: null,
};

const views = [];
export const draws = (...renders) => views.push(...renders);

export function update(changes = {}) {
  Object.assign(state, changes);
  if (state.progress) for (const render of views) render();
}

/** Labels are changed only on a picture that is in view, and only while they can be saved. */
export const editable = () => !state.loading && state.picture !== null && !state.waiting && !state.offline;

export const itemsOf = (list, view = state.shown) => (list === "objects" ? view.labels.objects : view.proposals);
export const selectedItem = () => state.selected && (itemsOf(state.selected.list)[state.selected.place] ?? null);
export const isSelected = (list, place) => state.selected?.list === list && state.selected.place === place;

/** The frame's objects, then its proposals. */
export function entries() {
  if (state.loading || !state.shown) return [];
  return ["objects", "proposals"].flatMap((list) => itemsOf(list).map((item, place) => ({ list, place, item })));
}

/** An object as the page calls it. One that was just drawn has no track until it is saved. */
export const titleOf = (item) => (item.track ? `${item.name} #${item.track}` : item.name);

/** The proposal that Enter and X decide: the selected one, else the first. */
export const proposalAtHand = () => (state.selected?.list === "proposals" && selectedItem()) || state.shown.proposals[0];

/** The first and last frame of the marked range; nothing if there is none. */
export const marked = () => (state.rangeStart === null ? [] : [state.rangeStart, state.index].sort((a, b) => a - b));

export const videoOf = (index) => state.outline.videos.findLast((video) => video.first <= index);

let toastTimer;
/** A fault stays until the next message, or until Escape. */
export function say(text, fault = false) {
  clearTimeout(toastTimer);
  if (!fault) toastTimer = setTimeout(() => update({ toast: null }), 3000 + 50 * text.length);
  update({ toast: { text, fault } });
}
