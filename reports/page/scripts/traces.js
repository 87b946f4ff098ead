// A panel's series as Plotly traces.

const PIXELS_PER_POINT = 1.5; // The scale of the PDF figures.
const MAX_COLOURED = 12;

// Plotly reads tags, entities and %{...} in any text.
function escapeText(text) {
  return text.replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

// With many algorithms, the lower-ranked ones are grey until at most MAX_COLOURED are selected.
function isFaint({ style, algorithm }) {
  return style.faint && (algorithm === null || selection.algorithms.size > MAX_COLOURED);
}

function chooseColour(part, palette) {
  return adaptColour(isFaint(part) ? report.grey : part.style.colour, palette);
}

// Return the tooltip lines of `point`: its algorithm, its values, and its design or other note.
function describePoint(panel, series, point) {
  const values = panel.axes.flatMap(({ label, ticks }, axis) =>
    ticks?.length === 0 ? [] : [`${label}: ${series.coordinates[axis][point]}`],
  );
  const name = series.algorithm === null ? series.style.label : report.algorithms[series.algorithm].name;
  return [name, ...values, series.tips?.[point]].filter(Boolean);
}

function formatTooltip(lines) {
  const wrapped = lines.flatMap((line) => line.match(/\S.{0,44}(?=\s|$)|\S{1,45}/g) ?? []);
  return [...wrapped.slice(0, 12), ...(wrapped.length > 12 ? ["…"] : [])].map(escapeText).join("<br>");
}

function outlineBoxes([left, bottom, right, top]) {
  return [
    left.flatMap((x, box) => [x, right[box], right[box], x, x, null]),
    bottom.flatMap((y, box) => [y, y, top[box], top[box], y, null]),
  ];
}

function buildBandTrace(series, colour) {
  const [low, high] = series.band;
  const finiteIndices = [...low.keys()].filter((point) => low[point] !== null && high[point] !== null);
  const reversed = [...finiteIndices].reverse();
  const x = [...finiteIndices, ...reversed].map((point) => series.coordinates[0][point]);
  const y = [...finiteIndices.map((point) => low[point]), ...reversed.map((point) => high[point])];
  return { x, y, mode: "none", fill: "toself", fillcolor: colour, opacity: 0.14, hoverinfo: "skip" };
}

function buildSeriesTrace(panel, series, palette) {
  const { kind, style, coordinates } = series;
  const [x, y] = isCube(panel) ? projectPoints(panel, coordinates) : kind === "boxes" ? outlineBoxes(coordinates) : coordinates;
  const [color, size, faint] = [chooseColour(series, palette), series.size * PIXELS_PER_POINT, isFaint(series)];
  const trace = { x, y, opacity: series.opacity, hoverinfo: "skip" };
  if (kind === "text") return { ...trace, mode: "text", text: series.texts.map(escapeText), textfont: { color, size: 11 }, cliponaxis: false };
  if (kind === "area" || kind === "boxes") return { ...trace, mode: "none", fill: "toself", fillcolor: color };

  const marker = { color, size, symbol: style.marker + (style.hollow ? "-open" : ""), line: { width: style.hollow ? 1.5 : 0 } };
  if (style.label || series.tips?.length) {
    trace.customdata = x.map((_, point) => describePoint(panel, series, point));
    Object.assign(trace, { hoverinfo: "text", hovertext: trace.customdata.map(formatTooltip), hoverlabel: { bordercolor: color } });
  }
  if (kind === "points") return { ...trace, mode: "markers", marker, ...(faint && !panel.rows && { opacity: 0.35 }) };
  const dash = { dash: "6px,3px", dot: "2px,3px" }[style.dash] ?? style.dash;
  const line = { color, dash, width: faint ? 0.7 : size, shape: kind === "steps" ? "hv" : "linear" };
  if (!series.markers || faint) return { ...trace, mode: "lines", line };
  const maxdisplayed = series.markers < x.length ? series.markers : 0;
  return { ...trace, mode: "lines+markers", line, marker: { ...marker, size: 4.2 * size, maxdisplayed } };
}

// Hundreds of grey traces would be slow to draw, so those of one kind are joined.
function joinTraces(traces) {
  const joinField = (list, field) => list.flatMap((trace) => [...(trace[field] ?? trace.x.map(() => "")), null]);
  return [...new Set(traces.map((trace) => trace.mode))].map((mode) => {
    const list = traces.filter((trace) => trace.mode === mode);
    const fields = ["x", "y", "hovertext", "customdata"].map((field) => [field, joinField(list, field)]);
    return { ...list[0], ...Object.fromEntries(fields) };
  });
}

function buildPanelTraces(panel, palette, width) {
  // The small points of a panel in a grid are scaled up when the panel is enlarged.
  const growth = panel.rows ? 1 : Math.max(1, Math.min(width / 450, 1.7));
  const visibleSeries = panel.series.filter(isSelected).reverse();
  const [faint, strong] = [visibleSeries.filter(isFaint), visibleSeries.filter((series) => !isFaint(series))];
  const buildTrace = (series) => buildSeriesTrace(panel, { ...series, size: series.size * (series.kind === "points" ? growth : 1) }, palette);
  return [
    ...strong.filter((series) => series.band).map((series) => buildBandTrace(series, chooseColour(series, palette))),
    ...(faint.length > 40 ? joinTraces(faint.map(buildTrace)) : faint.map(buildTrace)),
    ...strong.map(buildTrace),
  ];
}
