// The search box and the filters.

import { go, viewWith } from "./address.js";
import { byId, element, spaced } from "./elements.js";
import { cellText } from "./search.js";

function narrow(key, value, replace = false) {
  go(viewWith({ [key]: value, step: "", page: "", view: "", at: "steps" }), { scroll: false, replace });
}

function chooser(steps, column) {
  const values = [...new Set(steps.map((step) => cellText(step, column)))];
  values.sort(new Intl.Collator("en", { numeric: true }).compare);
  const options = values.map((value) => element("option", { value }, value));
  const select = element("select", { name: column }, element("option", { value: "" }, "any"), options);
  select.onchange = () => narrow(`is.${column}`, select.value);
  return select;
}

export function offerFilters(steps, columns, listed) {
  for (const column of columns) {
    const holder = listed.includes(column) ? byId("filters") : document.querySelector("#more span");
    holder.append(element("label", {}, spaced(column), chooser(steps, column)));
  }
  byId("controls").onsubmit = (event) => event.preventDefault();
  byId("scope").onchange = (event) => narrow("in", event.target.value);
  // Back undoes a search, and not each of its letters.
  byId("search").oninput = (event) => narrow("search", event.target.value, viewWith({}).has("search"));
}

export function showFilters(view) {
  for (const select of byId("controls").querySelectorAll("select[name]")) {
    select.value = view.get(`is.${select.name}`) ?? "";
    if (select.value && byId("more").contains(select)) byId("more").open = true;
  }
  byId("search").value = view.get("search") ?? "";
  byId("scope").value = view.get("in") ?? "";
}
