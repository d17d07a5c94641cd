// Choosing the steps that a view lists.

const MISSING = "(none)";
const ID_COLUMNS = ["id", "logged_id", "logged_trial", "question", "task", "conversation"];

export function cellText(step, column) {
  return String(step.row[column] ?? MISSING);
}

// The pattern of what is searched for, or null.
export function soughtIn(view) {
  const text = (view.get("search") ?? "").trim();
  return text ? new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi") : null;
}

// `set` has a bit for each step, if the view is of the steps behind a count.
export function chosenSteps(steps, view, set) {
  const filters = [...view].filter(([key]) => key.startsWith("is."));
  const sought = soughtIn(view);
  const bits = set && atob(set.bits);
  const isInSet = (place) => (bits.charCodeAt(place >> 3) >> (7 - (place & 7))) & 1;
  const holds = (text) => String(text ?? "").search(sought) >= 0;
  const isSearched = (passage) => view.get("in") === "all" || passage.part === "reply";
  const isFound = (step) =>
    ID_COLUMNS.some((column) => holds(step.row[column])) ||
    step.passages.some((passage) => isSearched(passage) && holds(passage.text));
  return steps.filter(
    (step, place) =>
      (!set || isInSet(place)) &&
      filters.every(([key, value]) => cellText(step, key.slice(3)) === value) &&
      (!sought || isFound(step)),
  );
}
