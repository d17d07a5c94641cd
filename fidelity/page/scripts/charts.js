// Drawing the charts.

import { follow } from "./address.js";
import { onSave } from "./saving.js";

const PIXELS_A_POINT = 4;
const PHONE_WIDTH = 600;

// On a phone, panels stand one below the other, and a row's label is broken into lines.
function forAPhone(spec) {
  if (spec.columns) spec.columns = 1;
  spec.config.legend.direction = "vertical";
  for (const panel of spec.concat ?? []) {
    panel.width = Math.min(panel.width, 170);
    for (const { encoding } of panel.layer) {
      const labelExpr = "split(replace(datum.label, regexp('(.{10,}?[ .:,])(?=.{4})'), '$1\\n'), '\\n')";
      if (encoding.y?.axis) Object.assign(encoding.y.axis, { labels: true, labelExpr });
      for (const channel of [encoding.color, encoding.shape]) {
        if (channel?.legend) channel.legend.columns = 1;
      }
    }
  }
  return spec;
}

export async function drawCharts(specs) {
  for (const holder of document.querySelectorAll("[data-chart]")) {
    const spec = specs[holder.dataset.chart];
    const fitted = innerWidth < PHONE_WIDTH ? forAPhone(spec) : spec;
    // `ast` has expressions interpreted, since the page may not evaluate text as code.
    const options = { mode: "vega-lite", renderer: "svg", actions: false, ast: true };
    const { view } = await window.vegaEmbed(holder.querySelector(".chart"), fitted, options);
    view.addEventListener("click", (_, item) => {
      // A line or a band has many points, and carries the data of its first.
      const isOfOnePoint = !["line", "area"].includes(item?.mark?.marktype);
      if (isOfOnePoint && item?.datum?.link) follow(item.datum.link);
    });
    onSave(holder, (end) => view.toImageURL(end, end === "png" ? PIXELS_A_POINT : 1));
    await new Promise((next) => setTimeout(next));
  }
}
