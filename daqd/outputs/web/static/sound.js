// Plays a snapshot, over and over until it is stopped, since a routine one lasts less than a second.

import { ask } from "./ask.js";
import { byId } from "./text.js";

let playing = null;

function setPlaying(context) {
  playing?.close();
  playing = context;
  byId("listen").setAttribute("aria-pressed", Boolean(context));
  byId("listen").textContent = context ? "Stop" : "Listen";
}

export const stopSound = () => setPlaying(null);

export async function toggleSound(snapshot) {
  if (playing) return stopSound();
  const context = new AudioContext();
  setPlaying(context);
  try {
    const buffer = await context.decodeAudioData(await ask("sound", snapshot));
    if (playing !== context) return;
    const source = new AudioBufferSourceNode(context, { buffer, loop: true });
    source.connect(context.destination);
    source.start();
  } catch (error) {
    if (playing === context) stopSound();
    throw error;
  }
}
