// A whole episode: its steps as a table, and its ending.

import { linkTo } from "./address.js";
import { element, FAILING, spaced } from "./elements.js";

// Only the last column has verdicts. The others may hold a model's words.
function episodeCell(text, place, cells) {
  const lines = text.split("\n").map((line) => {
    const fails = place === cells.length - 1 && FAILING.test(line.split(": ").pop());
    return element("div", { className: fails ? "bad" : "" }, line);
  });
  return element("td", { className: text.length > 20 ? "long" : "short" }, lines);
}

export function episodeTable(step) {
  if (!step.episode) return [];
  const [headings, lines, ending] = step.episode;
  const head = element(
    "tr",
    {},
    headings.map((name) => element("th", { scope: "col" }, name)),
  );
  const rows = lines.map(([id, places]) => {
    const [label, ...cells] = places.map((place) => step.texts[place]);
    const first = id ? element("a", { href: linkTo(id, { view: "" }) }, label) : label;
    const ariaCurrent = id === step.row.id ? "true" : null;
    return element("tr", { ariaCurrent }, element("th", { scope: "row" }, first), cells.map(episodeCell));
  });
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, rows));
  return [
    element("div", { className: "episode" }, table),
    element(
      "div",
      { className: "ending" },
      ending.map((line) => element("p", {}, line)),
    ),
  ];
}

// A game with promises, as agents by rounds. A cell leads to its act.
export function promiseGrid(step) {
  const acts = step.trial.filter(({ row }) => row.episode === step.row.episode && row.promise_to_action);
  if (!acts.length) return [];
  const byAgent = new Map();
  for (const { row } of acts) {
    if (!byAgent.has(row.agent)) byAgent.set(row.agent, []);
    byAgent.get(row.agent).push(row);
  }
  const cell = (row) => {
    const text = `${row.promise ?? "?"}→${row.substituted ? "?" : row.action}`;
    const title = spaced(row.promise_outcome ?? row.promise_to_action);
    const isShown = row.agent === step.row.agent && row.round === step.row.round;
    const link = element("a", { href: linkTo(row.id, { view: "" }), title }, text);
    return element("td", { className: row.promise_to_action, ariaCurrent: isShown ? "true" : null }, link);
  };
  const rounds = [...new Set(acts.map(({ row }) => row.round))];
  const headings = rounds.map((round) => element("th", { scope: "col" }, round));
  const lines = [...byAgent].map(([agent, rows]) =>
    element("tr", {}, element("th", { scope: "row" }, `${agent}: ${rows[0].player}`), rows.map(cell)),
  );
  const table = element(
    "table",
    { className: "promises" },
    element("tr", {}, element("td", {}, "round"), headings),
    lines,
  );
  return [
    element("h4", {}, "the game: promise→act, with broken promises in bold"),
    element("div", { className: "wide" }, table),
  ];
}
