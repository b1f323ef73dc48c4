// Builds elements. Text only ever enters the page as text nodes, so no name or message can become markup.

export const byId = (id) => document.getElementById(id);

/** Children that are null or false are left out. */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

/** Fill an element. Children that have not changed are left alone, so that selections and focus survive. */
export function fill(target, children) {
  const parent = typeof target === "string" ? byId(target) : target;
  const wanted = [...element("div", "", ...children).childNodes];
  wanted.forEach((child, place) => {
    const old = parent.childNodes[place];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

/** Text that may wrap after each underscore, since a long channel name would otherwise break anywhere. */
export const wrappable = (text) => text.split(/(?<=_)/).flatMap((part) => [part, element("wbr", "")]);

/** Show text in an element, or hide the element when there is none. */
export function show(id, text) {
  fill(id, [text || ""]);
  byId(id).hidden = !text;
}

/** A list of terms and values, without those that are not known. */
export const terms = (pairs) =>
  pairs
    .filter(([, value]) => value != null)
    .map(([term, value]) => element("div", "", element("dt", "", term), element("dd", "", value)));

export const figure = (value, digits = 3) => (value == null ? "–" : String(Number(value.toPrecision(digits))));

export const whole = (number) => Math.round(number).toLocaleString("en");

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}
