// A panel's axes, labels and margins as a Plotly layout.

const FONT = { family: "system-ui, sans-serif", size: 12 };
const ROW_HEIGHT = 19;
const canvasContext = document.createElement("canvas").getContext("2d");

function measureText(text) {
  canvasContext.font = `bold ${FONT.size}px ${FONT.family}`;
  return canvasContext.measureText(text).width;
}

// Truncate `text` in the middle to fit `width`, since names often differ at the end.
function fitText(text, width) {
  let fitted = text;
  for (let length = text.length - 1; length > 3 && measureText(fitted) > width; length--) {
    fitted = `${text.slice(0, Math.ceil(length / 2))}…${text.slice(-Math.floor(length / 2))}`;
  }
  return fitted;
}

function chooseHeight(panel, width) {
  return panel.rows ? panel.rows * ROW_HEIGHT + 52 : Math.round(Math.min(isCube(panel) ? width : 0.62 * width + 40, 440));
}

// Plotly marks every digit of a log axis, with overlapping labels, if it is allowed over three ticks per decade.
function countTicks({ start, end, log }, pixels, spacing) {
  const maxCount = Math.max(4, Math.round(pixels / spacing));
  const decades = log ? Math.abs(Math.log10(end / start)) : Infinity;
  return decades < 1 ? 3 : Math.min(maxCount, Math.floor(decades / (pixels / decades > 150 ? 0.31 : 0.71)));
}

function layOutAxis(axis, palette, pixels, spacing) {
  const { label, start, end, log, ticks, integer, loose } = axis;
  return {
    type: log ? "log" : "linear",
    range: [start, end].map((value) => (log ? Math.log10(value) : value)),
    autorange: loose && isFiltered("algorithms"),
    visible: ticks?.length !== 0,
    title: { text: escapeText(fitText(label, pixels + 40)), standoff: 5, font: { size: FONT.size, color: palette.soft } },
    ...(ticks ? { tickvals: ticks } : { nticks: countTicks(axis, pixels, spacing) }),
    ...(integer && !log && Math.abs(end - start) < 10 && { dtick: 1 }),
    minorloglabels: "complete",
    exponentformat: "e",
    minexponent: 5,
    tickangle: 0,
    tickfont: { size: 11, color: palette.soft },
    ticks: "outside",
    ticklen: 3,
    showline: true,
    linecolor: palette.soft,
    gridcolor: palette.rule,
    zeroline: false,
    automargin: true,
  };
}

// Return the labels on `side` as annotations, and their margin. Columns that exceed `maxWidth` are dropped, except names.
function layOutLabels(panel, side, maxWidth, palette) {
  const labels = panel.labels.filter((label) => label.side === side && isSelected(label));
  if (!labels.length) return { annotations: [], margin: 0 };
  let widths = labels[0].texts.map((_, column) => Math.max(...labels.map(({ texts }) => measureText(texts[column]))) + 10);
  const getTotalWidth = () => widths.reduce((sum, width) => sum + width, 20);
  while (widths.length > 1 && getTotalWidth() > maxWidth) widths.pop();
  if (getTotalWidth() > maxWidth) widths = [maxWidth - 20];
  const annotations = labels.flatMap((label) => {
    const position = { xref: "paper", x: side === "left" ? 0 : 1, y: label.y, showarrow: false, borderpad: 0 };
    const font = { color: chooseColour(label, palette) };
    let shift = side === "left" ? 6 - getTotalWidth() : 20;
    const texts = widths.map((width, column) => {
      const text = escapeText(fitText(label.texts[column], width - 9));
      const xshift = column ? shift + width - 10 : shift;
      shift += width;
      return { ...position, text: label.bold && !column ? `<b>${text}</b>` : text, xanchor: column ? "right" : "left", xshift };
    });
    const glyph = { ...position, text: GLYPHS[label.style.marker], font, xanchor: "center", xshift: side === "left" ? -9 : 9 };
    return [glyph, ...texts.filter(({ text }) => text)];
  });
  return { annotations, margin: getTotalWidth() };
}

function layOutPanel(panel, palette, width, height) {
  const layout = {
    width,
    height,
    font: { ...FONT, color: palette.ink },
    paper_bgcolor: palette.paper,
    plot_bgcolor: palette.paper,
    showlegend: false,
    hovermode: "closest",
    hoverlabel: { bgcolor: palette.paper, font: { ...FONT, color: palette.ink }, align: "left" },
  };
  if (isCube(panel)) {
    const axis = { range: [-0.03, 1.03], visible: false };
    return { ...layout, xaxis: axis, yaxis: { ...axis, scaleanchor: "x" }, margin: { l: 0, r: 0, t: 0, b: 0 } };
  }
  const sides = new Set(panel.labels.map((label) => label.side)).size;
  const maxWidth = width * (sides > 1 ? 0.35 : width < 500 ? 0.42 : 0.5);
  const [left, right] = ["left", "right"].map((side) => layOutLabels(panel, side, maxWidth, palette));
  const [x, y] = panel.axes;
  const margin = { l: Math.max(left.margin, y.ticks?.length === 0 ? 12 : 58), r: Math.max(right.margin, 14), t: 8, b: 44 };
  return {
    ...layout,
    margin,
    xaxis: { ...layOutAxis(x, palette, width - margin.l - margin.r, 60), showgrid: false },
    yaxis: layOutAxis(y, palette, height - margin.t - margin.b, 32),
    annotations: [...left.annotations, ...right.annotations],
  };
}
