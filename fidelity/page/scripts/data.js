// The data is gzipped JSON Lines: the charts and tables, and then a line for each trial.

import { byId } from "./elements.js";

export async function* packedLines() {
  const binary = atob(byId("data").textContent);
  const bytes = new Uint8Array(binary.length).map((_, place) => binary.charCodeAt(place));
  const unzipped = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const reader = unzipped.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = part.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

// A trial's steps. A text that recurs in it is packed once, and named by its place.
export function unpackTrial([texts, packed, episodes], columns) {
  const trial = [];
  for (const [cells, grounds, parts, related] of packed) {
    const row = Object.fromEntries(columns.map((name, place) => [name, cells[place]]));
    const passages = parts.map(([part, heading, text, spans]) => ({
      part,
      heading,
      text: texts[text],
      spans,
    }));
    trial.push({ row, grounds, passages, related, trial, texts, episode: episodes[row.episode] });
  }
  return trial;
}
