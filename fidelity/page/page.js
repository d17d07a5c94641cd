// The data is gzipped JSON Lines: the charts and tables, and then a line for each trial.

async function* packedLines() {
  const binary = atob(byId("data").textContent);
  const bytes = new Uint8Array(binary.length).map((_, place) => binary.charCodeAt(place));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")).pipeThrough(new TextDecoderStream());
  const reader = text.getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = part.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

(async () => {
  const lines = packedLines();
  const { charts, tables, explorer } = (await lines.next()).value;
  offerTables(tables);
  await drawCharts(charts);
  const trials = [];
  for await (const line of lines) trials.push(unpackTrial(line, explorer.columns));
  if (explorer) new Explorer(explorer, trials.flat());
  document.body.dataset.ready = "";
})();
