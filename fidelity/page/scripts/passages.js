// A step's texts, with their fields, edits and search hits marked.

import { element, visible } from "./elements.js";

const TAGS = { field: "mark", added: "ins", removed: "del" };
const MOST_HITS = 500;

// The text from `start` to `end`, with the parts of it that lie in a hit marked.
function withHits(text, start, end, hits) {
  const parts = [];
  let place = start;
  for (const hit of hits) {
    const from = Math.max(hit.index, place);
    const to = Math.min(hit.index + hit[0].length, end);
    if (from >= to) continue;
    parts.push(visible(text.slice(place, from)), element("span", { className: "hit" }, text.slice(from, to)));
    place = to;
  }
  return [...parts, visible(text.slice(place, end))];
}

function marked({ text, spans }, sought) {
  const hits = sought ? [...text.matchAll(sought)].slice(0, MOST_HITS) : [];
  const box = element("pre", { tabIndex: text.length > 1200 ? 0 : -1 });
  let place = 0;
  for (const [start, end, style, label] of spans) {
    const part = element(TAGS[style] ?? "span", { className: style }, withHits(text, start, end, hits));
    if (label) part.dataset.label = visible(label);
    box.append(...withHits(text, place, start, hits), part);
    place = end;
  }
  box.append(...withHits(text, place, text.length, hits));
  return box;
}

export function passagesOf(step, part, sought) {
  const chosen = step.passages.filter((passage) => passage.part === part);
  return chosen.flatMap((passage) => [element("h4", {}, passage.heading), marked(passage, sought)]);
}

// A long text scrolls within its box.
export function scrollToHits(holder) {
  for (const box of holder.querySelectorAll("pre")) {
    const hit = box.querySelector(".hit");
    if (hit) box.scrollTop = hit.offsetTop - 60;
  }
}
