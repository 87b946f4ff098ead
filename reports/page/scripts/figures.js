// Figures: a plot for each panel, drawn when it approaches the viewport, and a dialog that shows one enlarged.

const PLOT_OPTIONS = { displayModeBar: false, showTips: false, typesetMath: false, doubleClick: "reset" };
const ENLARGED_OPTIONS = {
  ...PLOT_OPTIONS,
  scrollZoom: true,
  displayModeBar: true,
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d"]],
};
// State by plot element: its panel, whether it is near the viewport, and whether it needs a redraw.
const plots = new Map();
let enlarged = null;

function drawPanel(plot, panel, height, options, draggable) {
  const layout = layOutPanel(panel, theme, plot.clientWidth, height);
  // The zoom persists across a rotation or a theme change, and is reset by a selection change.
  Object.assign(layout, { dragmode: draggable && !isCube(panel) && "zoom", uirevision: `${[...selection.algorithms]}.` });
  plot.classList.toggle("turning", isCube(panel));
  Plotly.react(plot, buildPanelTraces(panel, theme, layout.width), layout, options);
}

function drawPlot(plot) {
  const state = plots.get(plot);
  if (!state.stale || !plot.clientWidth) return;
  state.stale = false;
  // A touch drag on a plot scrolls the page; it zooms only in the enlarged view.
  drawPanel(plot, state.panel, plot.clientHeight, PLOT_OPTIONS, matchMedia("(pointer: fine)").matches);
}

// Draw one plot per timer callback, so that the page stays responsive.
function drawNearPlots() {
  clearTimeout(drawNearPlots.timer);
  const next = [...plots].find(([plot, { near, stale }]) => near && stale && plot.clientWidth);
  document.body.ariaBusy = Boolean(next);
  if (!next) return;
  drawPlot(next[0]);
  drawNearPlots.timer = setTimeout(drawNearPlots);
}

function listPanels(chart) {
  return chart.panels.filter(isSelected);
}

// Update all figures after a change of selection, theme or width.
function refreshFigures() {
  for (const [plot, { panel }] of plots) plot.parentElement.hidden = !isSelected(panel);
  for (const figure of findAll("figure")) {
    const chart = report.charts[figure.dataset.name];
    const count = listPanels(chart).length;
    figure.hidden = "onRequest" in figure.dataset && !isFiltered("problems");
    figure.querySelector(".panels").className = `panels ${count === 1 ? "single" : [2, 4].includes(count) ? "few" : ""}`;
    showLegend(figure.querySelector(".legend"), chart, listPanels(chart));
    if (figure.closest("#search")) continue;
    const byProblem = chart.panels[0].problem !== null;
    const algorithmNote = !byProblem && "This still rests on all algorithms, not only the selected ones.";
    showSelectionNote(figure, { empty: !count, byProblem, algorithmNote });
  }
  const widths = [...plots.keys()].map((plot) => plot.clientWidth);
  [...plots].forEach(([plot, state], index) => {
    plot.style.height = `${chooseHeight(state.panel, widths[index])}px`;
    state.stale = true;
  });
  drawNearPlots();
}

function drawEnlarged() {
  const height = Math.max(enlarged.rows * ROW_HEIGHT + 52, Math.min(innerHeight - 210, 1.3 * innerWidth), 240);
  drawPanel(document.querySelector("#enlarged .plot"), enlarged, height, ENLARGED_OPTIONS, true);
}

function enlargePanel(chart, panel) {
  const dialog = document.getElementById("enlarged");
  const [plot, reading] = [dialog.querySelector(".plot"), document.getElementById("reading")];
  enlarged = panel;
  dialog.querySelector("h3").textContent = [chart.title, panel.title].filter(Boolean).join(": ");
  reading.textContent = `Drag to ${isCube(panel) ? "turn" : "zoom"}, and click a point to read it here.`;
  showLegend(dialog.querySelector(".legend"), chart, [panel]);
  dialog.showModal();
  Plotly.purge(plot);
  drawEnlarged();
  plot.on("plotly_click", ({ points }) => (reading.textContent = points[0].customdata.join(" · ")));
}

function addPanel(figure, chart, panel, viewportObserver) {
  const plot = createElement("div", { className: "plot", role: "img", ariaLabel: `${chart.title} ${panel.title}` });
  const button = createElement("button", { type: "button", onclick: () => enlargePanel(chart, panel) }, "Enlarge");
  const header = createElement("header", {}, createElement("span", { title: panel.title }, panel.title), button);
  figure.querySelector(".panels").append(createElement("div", { className: "panel" }, header, plot));
  plots.set(plot, { panel, near: false, stale: true });
  viewportObserver.observe(plot);
  const redrawPlot = () => {
    plots.get(plot).stale = true;
    drawPlot(plot);
  };
  if (isCube(panel)) enableRotation(plot, () => panel, redrawPlot);
}

function attachTooltips() {
  for (const [name, panels] of Object.entries(extras.tips)) {
    report.charts[name].panels.forEach((panel, index) => {
      panel.series.forEach((series, seriesIndex) => (series.tips = panels[index][seriesIndex]));
    });
  }
}

function initialiseFigures() {
  const viewportObserver = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) plots.get(target).near = isIntersecting;
      drawNearPlots();
    },
    { rootMargin: "400px" },
  );
  for (const figure of findAll("figure")) {
    const chart = report.charts[figure.dataset.name];
    if (chart.columns) figure.querySelector(".panels").style.setProperty("--columns", chart.columns);
    for (const panel of chart.panels) addPanel(figure, chart, panel, viewportObserver);
  }
  enableRotation(document.querySelector("#enlarged .plot"), () => enlarged, drawEnlarged);
  let width = innerWidth;
  addEventListener("resize", () => {
    // A mobile viewport's height changes during scrolling.
    if (width !== innerWidth) refreshFigures();
    width = innerWidth;
  });
  document.addEventListener("selection", refreshFigures);
  refreshFigures();
}
