// Hovering, clicking, dragging and pinching on a plot, alike for a mouse, a pen and fingers.

import { element } from "./text.js";

const LEAST_DRAG_PX = 8;

/** All positions are pixels from the top left of `area`. `zoom` gets the two ends of the new range. */
export function listen(area, { hover, pick, zoom }) {
  const selection = Object.assign(element("div", "selection"), { hidden: true });
  area.append(selection);
  const pointers = new Map();
  let isZooming = false;

  function place(event) {
    const { left, top } = area.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  /** One pointer selects a range. Two pointers pinch the axis, keeping the same point under each. */
  function edges() {
    const [a, b] = pointers.values();
    const width = area.clientWidth;
    if (!b) return [a.start, a.now].map((x) => Math.min(Math.max(x, 0), width)).sort((x, y) => x - y);
    const scale = Math.max(Math.abs(b.start - a.start), 1) / Math.max(Math.abs(b.now - a.now), 1);
    const left = (a.start + b.start) / 2 - (scale * (a.now + b.now)) / 2;
    return [left, left + scale * width];
  }

  function end() {
    pointers.clear();
    selection.hidden = true;
    isZooming = false;
  }

  area.addEventListener("pointerdown", (event) => {
    if (event.button || pointers.size === 2) return;
    const [x] = place(event);
    pointers.set(event.pointerId, { start: x, now: x });
    area.setPointerCapture(event.pointerId);
  });
  area.addEventListener("pointermove", (event) => {
    const [x, y] = place(event);
    const pointer = pointers.get(event.pointerId);
    if (!pointer) return hover([x, y]);
    pointer.now = x;
    isZooming ||= Math.abs(x - pointer.start) >= LEAST_DRAG_PX;
    if (!isZooming) return;
    const [left, right] = edges().map((edge) => Math.min(Math.max(edge, 0), area.clientWidth));
    Object.assign(selection.style, { left: `${left}px`, width: `${right - left}px` });
    selection.hidden = false;
    hover(null);
  });
  area.addEventListener("pointerup", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [left, right] = edges();
    if (isZooming && right - left > 1) zoom([left, right]);
    else if (!isZooming && pointers.size === 1) pick(place(event));
    end();
  });
  area.addEventListener("pointercancel", end);
  area.addEventListener("pointerleave", () => hover(null));
}
