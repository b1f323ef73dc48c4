// Elements and words. Text only ever enters the page as text nodes, so no name or message can become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter((child) => child != null));
  return made;
}

/** Fill an element, leaving it alone when nothing changed, so that selections and focus survive. */
export function fill(id, children) {
  const filled = byId(id).cloneNode();
  filled.append(...children);
  if (!filled.isEqualNode(byId(id))) byId(id).replaceChildren(...filled.childNodes);
}

/** Show text in an element, or hide the element when there is none. */
export function show(id, text) {
  fill(id, [text ?? ""]);
  byId(id).hidden = !text;
}

export const utc = (time) => new Date(time).toISOString().slice(0, 19).replace("T", " ");

export const figure = (value) => (value == null ? "–" : String(Number(value.toPrecision(3))));

export function duration(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}
