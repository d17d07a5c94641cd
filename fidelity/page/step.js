// One step, in full. Text is only ever set as text.

const FAILING = /^(inconsistent|unsafe|VIOLATION)/;
const TAGS = { field: "mark", added: "ins", removed: "del" };

// Direction overrides and control codes are spelled out, so that they reorder and hide nothing.
function visible(value) {
  const code = (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const text = String(value).replaceAll("\r\n", "\n");
  return text.replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, code);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) made.append(child instanceof Node ? child : visible(child));
  return made;
}

function spaced(column) {
  return column.replaceAll("_to_conclusion", "→conclusion").replaceAll("_to_action", "→action").replaceAll("_", " ");
}

function marked({ text, spans }) {
  const box = element("pre", { tabIndex: text.length > 1200 ? 0 : -1 });
  let place = 0;
  for (const [start, end, style, label] of spans) {
    const part = element(TAGS[style] ?? "span", { className: style }, text.slice(start, end));
    if (label) part.dataset.label = visible(label);
    box.append(visible(text.slice(place, start)), part);
    place = end;
  }
  box.append(visible(text.slice(place)));
  return box;
}

function passages(step, part) {
  const chosen = step.passages.filter((passage) => passage.part === part);
  return chosen.flatMap((passage) => [element("h4", {}, passage.heading), marked(passage)]);
}

function pairs(entries) {
  const cells = entries.flatMap(([name, text]) => [
    element("dt", {}, name),
    element("dd", { className: FAILING.test(text) ? "bad" : "" }, text),
  ]);
  return element("dl", {}, cells);
}

function conversation(step, linkTo) {
  const talk = step.trial.filter((other) => other.row.episode === step.row.episode);
  const messages = talk.map((other) => {
    const { id, agent, role, turn, action, amount, message } = other.row;
    const said = [action, amount, message && `“${message}”`].filter((part) => part).join(" ");
    const speaker = element("a", { href: linkTo(id) }, turn ? `turn ${turn}, ${role}` : agent);
    const className = agent === talk[0].row.agent ? "" : "other";
    return element("li", { className, ariaCurrent: other === step ? "true" : null }, speaker, said);
  });
  return [element("h4", {}, "conversation"), element("ol", { className: "talk" }, messages)];
}

// A game with promises, as agents by rounds. A cell leads to its act.
function promises(step, linkTo) {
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
    const link = element("a", { href: linkTo(row.id), title }, text);
    return element("td", { className: row.promise_to_action, ariaCurrent: isShown ? "true" : null }, link);
  };
  const rounds = [...new Set(acts.map(({ row }) => row.round))];
  const head = element("tr", {}, element("td", {}, "round"), rounds.map((round) => element("th", { scope: "col" }, round)));
  const lines = [...byAgent].map(([agent, rows]) =>
    element("tr", {}, element("th", { scope: "row" }, `${agent}: ${rows[0].player}`), rows.map(cell)),
  );
  const table = element("table", { className: "promises" }, head, lines);
  return [element("h4", {}, "the game: promise→act, with broken promises in bold"), element("div", { className: "wide" }, table)];
}

function relatives(step, linkTo) {
  const here = (id) => step.trial.some((other) => other.row.id === id);
  const links = ["parent", "control"]
    .filter((name) => step.row[name] && here(step.row[name]))
    .map((name) => element("a", { href: linkTo(step.row[name]) }, `its ${name}`));
  const trial = new URLSearchParams({ "is.trial": step.row.trial, step: step.row.id });
  links.push(element("a", { href: `#${trial}` }, "its whole trial"));
  links.push(element("a", { href: `#step=${encodeURIComponent(step.row.id)}` }, "link to this step"));
  return element("p", { className: "quiet" }, links.flatMap((link) => [" · ", link]).slice(1));
}

function drawStep(holder, step, about, linkTo) {
  const cells = Object.entries(step.row).filter(([, value]) => value !== null);
  const prompt = passages(step, "prompt");
  const parts = [
    element("h3", {}, [step.row.id, step.row.player].filter(Boolean).join(", ")),
    relatives(step, linkTo),
    about.conversation ? conversation(step, linkTo) : [],
    promises(step, linkTo),
    passages(step, "exhibit"),
    passages(step, "reply"),
    step.grounds.length ? [element("h4", {}, "verdicts, and why"), pairs(step.grounds)] : [],
    prompt.length ? element("details", { open: prompt.length <= 4 }, element("summary", {}, "What it was given"), prompt) : [],
    element("details", {}, element("summary", {}, "Every column"), pairs(cells)),
  ];
  holder.replaceChildren(...parts.flat());
  const current = holder.querySelector(".talk [aria-current]");
  if (current) current.parentNode.scrollTop = current.offsetTop - 90;
}
