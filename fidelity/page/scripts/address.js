// The address is the whole view, so Back, reload and a copied link all restore it.
//
// behind, is.COLUMN, search, in: which steps are listed     page: the list's page, from 1
// step: the step that is shown     view: "episode" shows its episode in place of the list
// open: the tables that are open   at: the section that is scrolled to

export function currentView() {
  return viewIn(location.hash);
}

// A hash with no "=" names a section.
export function viewIn(hash) {
  const text = hash.slice(1);
  if (text.includes("=")) return new URLSearchParams(text);
  return new URLSearchParams(text ? { at: text } : {});
}

// The current view with these keys changed. An empty value removes its key.
export function viewWith(changes) {
  const view = currentView();
  for (const [key, value] of Object.entries(changes)) {
    if (value) view.set(key, value);
    else view.delete(key);
  }
  return view;
}

export function linkTo(step, changes = {}) {
  return `#${viewWith({ step, at: "", page: "", ...changes })}`;
}

const viewListeners = [];

// A listener gets the view, and whether to bring it into sight. On Back, the browser does that.
export function onView(listener) {
  viewListeners.push(listener);
  listener(currentView(), true);
}

function announceView(shouldScroll) {
  for (const listener of viewListeners) listener(currentView(), shouldScroll);
}

export function go(view, { scroll = true, replace = false } = {}) {
  if (replace || String(view) === String(currentView())) history.replaceState("drawn", "", `#${view}`);
  else history.pushState("drawn", "", `#${view}`);
  announceView(scroll);
}

// A link that was written before the page was opened knows nothing of the rest of the view.
export function follow(hash) {
  const wanted = viewIn(hash);
  if (wanted.has("at") && [...wanted].length === 1) {
    go(viewWith({ at: wanted.get("at") }));
    return;
  }
  const open = currentView().get("open");
  if (open) wanted.set("open", open);
  go(wanted);
}

export function watchAddress() {
  history.replaceState("drawn", "");
  addEventListener("popstate", (event) => {
    history.replaceState("drawn", "");
    announceView(event.state !== "drawn");
  });
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(link.getAttribute("href"));
  });
}
