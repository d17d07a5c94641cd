// Starts the page.

import { watchAddress } from "./address.js";
import { drawCharts } from "./charts.js";
import { packedLines, unpackTrial } from "./data.js";
import { StepList } from "./list.js";
import { offerTables } from "./saving.js";
import { watchSections } from "./sections.js";

async function start() {
  const lines = packedLines();
  const { charts, tables, explorer } = (await lines.next()).value;
  watchAddress();
  offerTables(tables);
  await drawCharts(charts);
  const trials = [];
  for await (const line of lines) trials.push(unpackTrial(line, explorer.columns));
  watchSections();
  if (explorer) new StepList(explorer, trials.flat());
  document.body.dataset.ready = "";
}

start();
