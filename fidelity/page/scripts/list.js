// The list of steps, beside the pane of the chosen one.

import { go, linkTo, onView, viewWith } from "./address.js";
import { byId, element, FAILING, spaced, visible } from "./elements.js";
import { offerFilters, showFilters } from "./filters.js";
import { chosenSteps } from "./search.js";
import { drawEpisode, drawStep } from "./step.js";

const ROWS_A_PAGE = 25;
const counted = (number) => number.toLocaleString("en");
const isAVerdict = (value) =>
  value === "consistent" || value === "inconsistent" || typeof value === "boolean";

export class StepList {
  constructor(about, steps) {
    this.sets = about.sets;
    this.steps = steps;
    const varied = about.listed.filter((name) => steps.some((step) => step.row[name] !== steps[0].row[name]));
    // Verdicts come first, so that it is the other columns that a narrow list scrolls to.
    const verdicts = varied.filter((name) => steps.some((step) => isAVerdict(step.row[name])));
    this.columns = [...new Set([...verdicts, ...varied])];
    const headings = ["step", ...this.columns].map((name) => spaced(name).replace("→", "→\u200b"));
    byId("list").tHead.append(
      element(
        "tr",
        {},
        headings.map((name) => element("th", { scope: "col" }, name)),
      ),
    );
    offerFilters(steps, about.filters, this.columns);
    byId("earlier").onclick = () => this.turnTo(this.page - 1);
    byId("later").onclick = () => this.turnTo(this.page + 1);
    onView((view, shouldScroll) => {
      const wasInTheList = byId("list").contains(document.activeElement);
      this.draw(view);
      if (shouldScroll) this.bringIntoSight(view, wasInTheList);
    });
  }

  turnTo(page) {
    go(viewWith({ page: page + 1, step: "", at: "steps" }), { scroll: false });
  }

  bringIntoSight(view, wasInTheList) {
    const isAboutSteps = [...view.keys()].some((key) => key !== "open");
    if (view.has("at") ? view.get("at") !== "steps" : !isAboutSteps) return;
    byId(view.has("step") ? "step" : "count").focus({ preventScroll: true });
    const isStacked = byId("step").offsetLeft === byId("panes").offsetLeft;
    if (isStacked && view.has("step")) byId("step").scrollIntoView();
    else if (!wasInTheList) byId("steps").scrollIntoView();
    if (view.has("step")) byId("step").querySelector(".hit")?.scrollIntoView({ block: "center" });
  }

  draw(view) {
    const set = this.setOf(view);
    showFilters(view);
    const chosen = view.has("behind") && !set ? [] : chosenSteps(this.steps, view, set);
    const count = `${counted(chosen.length)} of ${counted(this.steps.length)} steps.`;
    byId("count").textContent = visible(`${count} ${this.aboutTheSet(view, set)}`.trim());
    byId("clear").hidden = chosen.length === this.steps.length;

    const wanted = view.get("step");
    const named = this.steps.find((step) => step.row.id === wanted);
    const pages = Math.max(Math.ceil(chosen.length / ROWS_A_PAGE), 1);
    const asked = Number.parseInt(view.get("page"), 10) - 1;
    const ofTheStep = Math.floor(chosen.indexOf(named) / ROWS_A_PAGE);
    this.page = Math.max(Math.min(Number.isNaN(asked) ? ofTheStep : asked, pages - 1), 0);
    const shown = chosen.slice(this.page * ROWS_A_PAGE, (this.page + 1) * ROWS_A_PAGE);
    const current = wanted ? named : (shown.find((step) => step.row.model) ?? shown[0]);
    byId("list").tBodies[0].replaceChildren(...shown.map((step) => this.row(step, step === current)));
    document.querySelector("#pages span").textContent = `page ${this.page + 1} of ${counted(pages)}`;
    byId("earlier").disabled = this.page === 0;
    byId("later").disabled = this.page + 1 === pages;
    this.drawPane(view, current);
  }

  drawPane(view, step) {
    const showsEpisode = view.get("view") === "episode" && Boolean(step?.episode);
    byId("panes").classList.toggle("whole", showsEpisode);
    if (showsEpisode) drawEpisode(byId("step"), step);
    else if (step) drawStep(byId("step"), step, view);
    else {
      const wanted = view.get("step");
      const text = wanted ? `This page does not hold the step ${wanted}.` : "No step matches.";
      byId("step").replaceChildren(element("p", {}, text));
    }
  }

  setOf(view) {
    return Object.hasOwn(this.sets, view.get("behind")) ? this.sets[view.get("behind")] : null;
  }

  aboutTheSet(view, set) {
    if (!set) return view.has("behind") ? "This link names a count that this scoring does not have." : "";
    const held = chosenSteps(this.steps, new URLSearchParams(), set).length;
    const steps = set.size === 1 ? "is 1 step" : `are ${counted(set.size)} steps`;
    const part = held < set.size ? `, and this page holds ${counted(held)} of them` : "";
    return `Behind “${set.name}” ${steps}${part}.`;
  }

  row(step, isCurrent) {
    const link = element("a", { href: linkTo(step.row.id) }, step.row.id);
    const cells = this.columns.map((name) => {
      const value = step.row[name] ?? "";
      const text = typeof value === "number" ? String(+value.toFixed(3)) : String(value).slice(0, 80);
      return element("td", { className: FAILING.test(text) ? "bad" : "", title: visible(text) }, text);
    });
    const onclick = (event) => {
      if (event.target === link) return;
      link.focus();
      link.click();
    };
    return element("tr", { ariaCurrent: isCurrent ? "true" : null, onclick }, element("td", {}, link), cells);
  }
}
