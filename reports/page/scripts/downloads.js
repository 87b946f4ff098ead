// Downloads, generated in the browser so that the page is self-contained: complete tables, and figures as selected.

const FIGURE_WIDTH = 900;

function buildLegendTrace(key, palette) {
  const isLine = key.kind === "line" || key.kind === "steps";
  const style = isLine || key.kind === "points" ? key.style : { ...key.style, marker: "square" };
  const sample = { ...key, style, kind: isLine ? "line" : "points", size: isLine ? 1 : 5, opacity: 1, coordinates: [[null], [null]] };
  return { ...buildSeriesTrace({ axes: [] }, sample, palette), name: escapeText(style.label), showlegend: true };
}

// Return the selected panels and the legend of `chart` as one Plotly figure, in the light theme.
function composeFigure(chart) {
  const [panels, palette] = [listPanels(chart), PALETTES.light];
  const keys = listKeys(chart, panels);
  const columns = chart.columns || (panels.length === 4 ? 2 : Math.min(panels.length, 3));
  const width = FIGURE_WIDTH / columns;
  const [height, heading] = [chooseHeight(panels[0], width), panels[0].title ? 24 : 0];
  const layouts = panels.map((panel) => layOutPanel(panel, palette, width, height));
  const { l, r, t, b } = layouts[0].margin;
  const entrywidth = Math.max(0, ...keys.map((key) => measureText(key.style.label)));
  const legendHeight = 22 * Math.ceil(keys.length / Math.floor((FIGURE_WIDTH - l - r) / (entrywidth + 50))) + 8;
  // The panels' domains are fractions of the area inside the margins.
  const plotWidth = FIGURE_WIDTH - l - r;
  const plotHeight = Math.ceil(panels.length / columns) * (heading + height) - heading - t - b;
  const top = legendHeight + heading + t;
  const layout = {
    ...layouts[0],
    width: FIGURE_WIDTH,
    height: top + plotHeight + b,
    margin: { l, r, t: top, b, autoexpand: false },
    showlegend: keys.length > 0,
    legend: { orientation: "h", x: 0.5, xanchor: "center", y: 1 + top / plotHeight, yanchor: "top", maxheight: legendHeight + 22 },
    annotations: layouts[0].annotations ?? [],
  };
  const data = panels.flatMap((panel, index) => {
    const [x, y] = ["x", "y"].map((letter) => letter + (index ? index + 1 : ""));
    const [left, below] = [(index % columns) * width, Math.floor(index / columns) * (heading + height)];
    const xDomain = [left / plotWidth, (left + width - l - r) / plotWidth];
    const yDomain = [Math.max(0, 1 - (below + height - t - b) / plotHeight), 1 - below / plotHeight];
    const { xaxis, yaxis } = layouts[index];
    layout[x.replace("x", "xaxis")] = { ...xaxis, domain: xDomain, anchor: y };
    layout[y.replace("y", "yaxis")] = { ...yaxis, domain: yDomain, anchor: x, scaleanchor: isCube(panel) && x };
    const title = { text: `<b>${escapeText(fitText(panel.title, width - 30))}</b>`, showarrow: false, yanchor: "bottom" };
    if (heading) layout.annotations.push({ ...title, xref: `${x} domain`, yref: `${y} domain`, x: 0.5, y: 1 });
    return buildPanelTraces(panel, palette, width).map((trace) => ({ ...trace, xaxis: x, yaxis: y, showlegend: false }));
  });
  return { data: [...data, ...keys.map((key) => buildLegendTrace(key, palette))], layout, config: PLOT_OPTIONS };
}

async function downloadFile(name, format) {
  const link = createElement("a", { download: `${name}.${format}` });
  if (format === "svg" || format === "png") {
    const figure = composeFigure(report.charts[name]);
    const { width, height } = figure.layout;
    link.href = await Plotly.toImage(figure, { format, width, height, scale: format === "png" ? 2 : 1 });
  } else {
    link.href = URL.createObjectURL(new Blob([extras.files[link.download]]));
  }
  link.click();
}

function initialiseDownloads() {
  for (const button of findAll("[data-download]")) {
    button.addEventListener("click", () => downloadFile(button.closest("[data-name]").dataset.name, button.dataset.download));
  }
  for (const button of findAll("[data-copy]")) {
    button.addEventListener("click", async () => {
      // Select the command first, as a fallback if clipboard access is denied.
      getSelection().selectAllChildren(button.previousElementSibling);
      await navigator.clipboard.writeText(button.previousElementSibling.textContent);
      button.textContent = "Copied";
    });
  }
}
