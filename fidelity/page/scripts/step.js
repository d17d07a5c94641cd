// The pane that shows one step in full, or its episode.

import { linkTo } from "./address.js";
import { element, FAILING } from "./elements.js";
import { episodeTable, promiseGrid } from "./episode.js";
import { passagesOf, scrollToHits } from "./passages.js";
import { soughtIn } from "./search.js";

function pairs(entries) {
  const cells = entries.flatMap(([name, text]) => [
    element("dt", {}, name),
    element("dd", { className: FAILING.test(text) ? "bad" : "" }, text),
  ]);
  return element("dl", {}, cells);
}

function linkRow(links) {
  const anchors = links.map(([label, href]) => element("a", { href }, label));
  return element("p", { className: "quiet" }, anchors.flatMap((anchor) => [" · ", anchor]).slice(1));
}

function relatives(step) {
  const { row, trial } = step;
  const episode = trial.filter((other) => other.row.episode === row.episode);
  const place = episode.indexOf(step);
  const others = {
    "previous step": episode[place - 1]?.row.id,
    "next step": episode[place + 1]?.row.id,
    "its parent": row.parent,
    "its control": row.control,
    ...step.related,
  };
  const links = Object.entries(others)
    .filter(([, id]) => id !== row.id && trial.some((other) => other.row.id === id))
    .map(([label, id]) => [label, linkTo(id)]);
  if (step.episode) links.push(["its whole episode", linkTo(row.id, { view: "episode" })]);
  links.push(["its trial's steps", `#${new URLSearchParams({ "is.trial": row.trial, step: row.id })}`]);
  links.push(["link to this step", `#${new URLSearchParams({ step: row.id })}`]);
  return linkRow(links);
}

export function drawStep(holder, step, view) {
  const sought = soughtIn(view);
  const cells = Object.entries(step.row).filter(([, value]) => value !== null);
  const prompt = passagesOf(step, "prompt", sought);
  const isOpen = prompt.length <= 4 || prompt.some((part) => part.querySelector(".hit"));
  const episode = episodeTable(step);
  const parts = [
    element("h3", {}, [step.row.id, step.row.player].filter(Boolean).join(", ")),
    relatives(step),
    promiseGrid(step),
    passagesOf(step, "exhibit", sought),
    passagesOf(step, "reply", sought),
    step.grounds.length ? [element("h4", {}, "verdicts, and why"), pairs(step.grounds)] : [],
    episode.length ? [element("h4", {}, "its episode"), ...episode] : [],
    prompt.length
      ? element("details", { open: isOpen }, element("summary", {}, "What it was given"), prompt)
      : [],
    element("details", {}, element("summary", {}, "Every column"), pairs(cells)),
  ];
  holder.replaceChildren(...parts.flat());
  scrollToHits(holder);
  const current = holder.querySelector(".episode [aria-current]");
  if (current) current.closest(".episode").scrollTop = current.offsetTop - 90;
}

export function drawEpisode(holder, step) {
  holder.replaceChildren(
    element("h3", {}, `${step.row.trial}/${step.row.episode}`),
    linkRow([["back to the step and the list", linkTo(step.row.id, { view: "" })]]),
    ...promiseGrid(step),
    ...episodeTable(step),
  );
}
