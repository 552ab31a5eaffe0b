// Playing and seeking. The server decodes, so any codec plays, and a question is about exactly the frame on screen.

import { post } from "./common/api.js";
import { clamp, pause } from "./common/dom.js";

export class Player {
  time = 0;
  duration = 0;
  rate = 25;
  speed = 1;
  playing = false;
  /** The frame on screen, as the server described it. */
  view = null;
  #ticked = 0;
  #loading = null;
  #stale = false;

  constructor(onChange, onError) {
    Object.assign(this, { onChange, onError });
  }

  /** Resolves once the frame is on screen. Of the seeks made during one request, only the last is sent. */
  seek(time) {
    this.time = clamp(time, 0, this.duration);
    this.#stale = true;
    return (this.#loading ??= this.#load());
  }

  play() {
    this.playing = true;
    this.#ticked = performance.now();
    return this.seek(this.time < this.duration ? this.time : 0);
  }

  stop() {
    this.playing = false;
    return this.seek(this.time);
  }

  async #load() {
    try {
      while (this.#stale || this.playing) {
        this.#stale = false;
        const asked = performance.now();
        this.view = await post("view", { time: this.time });
        this.onChange();
        if (!this.playing) continue;
        await pause(1000 / clamp(this.rate * this.speed, 10, 30) - (performance.now() - asked));
        if (this.playing) this.#advance();
      }
    } catch (error) {
      this.playing = false;
      this.onError(error);
    }
    this.#loading = null;
  }

  #advance() {
    const now = performance.now();
    this.time = Math.min(this.time + (this.speed * (now - this.#ticked)) / 1000, this.duration);
    this.#ticked = now;
    this.playing = this.time < this.duration;
    this.#stale = true;
  }
}
