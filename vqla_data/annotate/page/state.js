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
  selected: null, // {list: "objects" | "proposals", place}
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

export const videoOf = (index) => state.outline.videos.findLast((video) => video.first <= index);

let toastTimer;
/** A fault stays until the next message, or until Escape. */
export function say(text, fault = false) {
  clearTimeout(toastTimer);
  if (!fault) toastTimer = setTimeout(() => update({ toast: null }), 4000);
  update({ toast: { text, fault } });
}
