// Making elements. Text is only ever set as text.

export const FAILING = /^(inconsistent|unsafe|VIOLATION)/;

export function byId(id) {
  return document.getElementById(id);
}

// Direction overrides and control codes are spelled out, so that they reorder and hide nothing.
export function visible(value) {
  const code = (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const text = String(value).replaceAll("\r\n", "\n");
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
  return text.replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, code);
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) made.append(child instanceof Node ? child : visible(child));
  return made;
}

// A column's name as a heading.
export function spaced(column) {
  return column.replace(/_to_(?=conclusion|action|promise|call|report)/, "→").replaceAll("_", " ");
}
