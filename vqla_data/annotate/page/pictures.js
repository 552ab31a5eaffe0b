// Decoded pictures, kept in memory only: the browser's disk cache gets no patient image.

import { getBlob } from "./common/api.js";

async function load(path) {
  const image = new Image();
  image.src = URL.createObjectURL(await getBlob(path));
  image.draggable = false;
  await image.decode();
  return image;
}

function cache(size, query) {
  const kept = new Map();
  return (index) => {
    const image = kept.get(index) ?? load(`frames/${index}/picture${query}`);
    kept.delete(index);
    kept.set(index, image);
    image.catch(() => kept.delete(index));
    if (kept.size > size) {
      const [oldest, promise] = kept.entries().next().value;
      kept.delete(oldest);
      promise.then(({ src }) => URL.revokeObjectURL(src)).catch(() => {});
    }
    return image;
  };
}

export const picture = cache(16, "");
export const thumbnail = cache(300, "?small=true");
