// The list of steps. All that it shows follows from the address, so any view is a link.

const PAGE = 25;
const MISSING = "(none)";
const byId = (id) => document.getElementById(id);
const counted = (number) => number.toLocaleString("en");
const valueOf = (step, column) => String(step.row[column] ?? MISSING);

function unpackTrial([texts, packed], columns) {
  const trial = [];
  for (const [cells, grounds, parts] of packed) {
    const row = Object.fromEntries(columns.map((name, place) => [name, cells[place]]));
    const passages = parts.map(([part, heading, text, spans]) => ({ part, heading, text: texts[text], spans }));
    trial.push({ row, grounds, passages, trial });
  }
  return trial;
}

class Explorer {
  constructor(about, steps) {
    Object.assign(this, { about, steps, page: 0 });
    this.listed = about.listed.filter((name) => steps.some((step) => step.row[name] !== steps[0].row[name]));
    const headings = ["step", ...this.listed].map((name) => spaced(name).replace("→", "→\u200b"));
    byId("list").tHead.append(element("tr", {}, headings.map((name) => element("th", { scope: "col" }, name))));
    for (const column of about.filters) {
      const holder = this.listed.includes(column) ? byId("filters") : document.querySelector("#more span");
      holder.append(element("label", {}, spaced(column), this.chooser(column)));
    }
    byId("controls").onsubmit = (event) => event.preventDefault();
    byId("search").oninput = (event) => this.change("search", event.target.value);
    byId("scope").onchange = (event) => this.change("in", event.target.value);
    byId("earlier").onclick = () => this.drawList(this.page - 1);
    byId("later").onclick = () => this.drawList(this.page + 1);
    addEventListener("hashchange", () => this.follow());
    this.draw();
    this.follow();
  }

  get state() {
    return new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
  }

  chooser(column) {
    const values = [...new Set(this.steps.map((step) => valueOf(step, column)))];
    values.sort(new Intl.Collator("en", { numeric: true }).compare);
    const options = values.map((value) => element("option", { value }, value));
    const select = element("select", { name: column }, element("option", { value: "" }, "any"), options);
    select.onchange = () => this.change(`is.${column}`, select.value);
    return select;
  }

  change(key, value) {
    const state = this.state;
    state.delete("step");
    value ? state.set(key, value) : state.delete(key);
    history.replaceState(null, "", `#${String(state) || "steps"}`);
    this.draw();
  }

  linkTo(id) {
    const state = this.state;
    state.set("step", id);
    return `#${state}`;
  }

  // A jump to another section leaves the list as it is.
  follow() {
    if (!location.hash.includes("=") && location.hash !== "#steps") return;
    const fromList = byId("list").contains(document.activeElement);
    this.draw();
    const target = fromList ? byId("list").querySelector("[aria-current] a") : byId(this.state.has("step") ? "step" : "count");
    target?.focus({ preventScroll: true });
    const narrow = byId("step").offsetLeft === byId("panes").offsetLeft;
    if (narrow && this.state.has("step")) byId("step").scrollIntoView();
    else if (!fromList) byId("steps").scrollIntoView();
  }

  choose(state, set) {
    const tests = [...state].filter(([key]) => key.startsWith("is."));
    const sought = (state.get("search") ?? "").trim().toLowerCase();
    const searched = (passage) => state.get("in") === "all" || passage.part === "reply";
    const holds = (text) => text.toLowerCase().includes(sought);
    const bits = set && atob(set[2]);
    return this.steps.filter(
      (step, place) =>
        (!set || (bits.charCodeAt(place >> 3) >> (7 - (place & 7))) & 1) &&
        tests.every(([key, value]) => valueOf(step, key.slice(3)) === value) &&
        (!sought || holds(step.row.id) || step.passages.some((p) => searched(p) && holds(p.text))),
    );
  }

  draw() {
    const state = this.state;
    const set = this.about.sets[state.has("behind") ? Number(state.get("behind")) : -1];
    for (const select of byId("controls").querySelectorAll("select[name]")) {
      select.value = state.get(`is.${select.name}`) ?? "";
      if (select.value && byId("more").contains(select)) byId("more").open = true;
    }
    byId("search").value = state.get("search") ?? "";
    byId("scope").value = state.get("in") ?? "";
    this.chosen = this.choose(state, set);
    const held = set && this.choose(new URLSearchParams(), set).length;
    const behind = set ? ` Behind “${set[0]}” are ${counted(set[1])} steps${held < set[1] ? `, and this page holds ${counted(held)} of them` : ""}.` : "";
    byId("count").textContent = visible(`${counted(this.chosen.length)} of ${counted(this.steps.length)} steps.${behind}`);
    byId("clear").hidden = this.chosen.length === this.steps.length;

    const wanted = state.get("step");
    this.current = wanted ? this.steps.find((step) => step.row.id === wanted) : (this.chosen.slice(0, PAGE).find((step) => step.row.model) ?? this.chosen[0]);
    this.drawList(Math.floor(Math.max(this.chosen.indexOf(this.current), 0) / PAGE));
    if (this.current) drawStep(byId("step"), this.current, this.about, (id) => this.linkTo(id));
    else byId("step").replaceChildren(element("p", {}, wanted ? `This page does not hold the step ${wanted}.` : "No step matches."));
  }

  drawList(page) {
    const pages = Math.max(Math.ceil(this.chosen.length / PAGE), 1);
    const rows = this.chosen.slice(page * PAGE, (page + 1) * PAGE).map((step) => {
      const link = element("a", { href: this.linkTo(step.row.id) }, step.row.id);
      const cells = this.listed.map((name) => {
        const value = step.row[name] ?? "";
        const text = typeof value === "number" ? String(+value.toFixed(3)) : String(value).slice(0, 80);
        return element("td", { className: FAILING.test(text) ? "bad" : "", title: visible(text) }, text);
      });
      const onclick = (event) => event.target === link || (link.focus(), link.click());
      return element("tr", { ariaCurrent: step === this.current ? "true" : null, onclick }, element("td", {}, link), cells);
    });
    this.page = page;
    byId("list").tBodies[0].replaceChildren(...rows);
    document.querySelector("#pages span").textContent = `page ${page + 1} of ${counted(pages)}`;
    byId("earlier").disabled = page === 0;
    byId("later").disabled = page + 1 === pages;
  }
}
