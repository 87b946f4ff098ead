// A figure's legend, which all its panels share.

// Return the selected legend entries that occur in `panels`, with one combined entry for all grey series.
function listKeys(chart, panels) {
  const drawn = new Set(panels.flatMap((panel) => panel.series.map((series) => series.style.label)));
  const keys = chart.keys.filter((key) => isSelected(key) && drawn.has(key.style.label));
  const faint = keys.filter(isFaint);
  const combinedKeys = faint.slice(0, 1).map((key) => ({ ...key, markers: 0, style: { ...key.style, label: `${faint.length} more` } }));
  return [...keys.filter((key) => !isFaint(key)), ...combinedKeys];
}

function makeKey(key) {
  const isLine = key.kind === "line" || key.kind === "steps";
  const glyph = isLine && !key.markers ? "" : key.kind === "points" || isLine ? GLYPHS[key.style.marker] : GLYPHS.square;
  const sample = createElement("i", { className: isLine ? `sample ${key.style.dash}` : "sample" }, glyph);
  sample.style.color = chooseColour(key, theme);
  return createElement("span", {}, sample, key.style.label);
}

function showLegend(element, chart, panels) {
  element.replaceChildren(...listKeys(chart, panels).map(makeKey));
}
