// Which tables are open and which section is in sight, on the screen and on paper.

import { go, onView, viewWith } from "./address.js";
import { byId } from "./elements.js";

export function watchSections() {
  const folded = [...document.querySelectorAll("details[data-name]:not([open])")];
  for (const part of folded) {
    part.querySelector("summary").onclick = (event) => {
      event.preventDefault();
      part.open = !part.open;
      const names = folded.filter((each) => each.open).map((each) => each.dataset.name);
      go(viewWith({ open: names.join(" ") }), { scroll: false, replace: true });
    };
  }

  let openNames = [];
  const restore = () => {
    for (const part of folded) part.open = openNames.includes(part.dataset.name);
  };
  onView((view, shouldScroll) => {
    openNames = (view.get("open") ?? "").split(" ");
    restore();
    if (shouldScroll && view.has("at")) byId(view.get("at"))?.scrollIntoView();
  });

  addEventListener("beforeprint", () => {
    for (const part of folded) part.open = true;
  });
  addEventListener("afterprint", restore);
}
