"use strict";
// Charts, and saving them and the tables as files.

const PIXELS_A_POINT = 4;

function download(name, href) {
  Object.assign(document.createElement("a"), { download: name, href }).click();
}

function onSave(holder, address) {
  for (const button of holder.querySelectorAll("[data-save]")) {
    const end = button.dataset.save;
    button.onclick = async () => download(`${holder.dataset.name}.${end}`, await address(end));
  }
}

function offerTables(tables) {
  for (const holder of document.querySelectorAll("[data-table]")) {
    onSave(holder, (end) => URL.createObjectURL(new Blob([tables[holder.dataset.table][end]])));
  }
}

async function drawCharts(specs) {
  for (const holder of document.querySelectorAll("[data-chart]")) {
    // `ast` has expressions interpreted, since the page may not evaluate text as code.
    const options = { mode: "vega-lite", renderer: "svg", actions: false, ast: true };
    const { view } = await vegaEmbed(holder.querySelector(".chart"), specs[holder.dataset.chart], options);
    view.addEventListener("click", (_, item) => {
      if (item?.datum?.link) location.hash = item.datum.link;
    });
    onSave(holder, (end) => view.toImageURL(end, end === "png" ? PIXELS_A_POINT : 1));
    await new Promise((next) => setTimeout(next));
  }
}
