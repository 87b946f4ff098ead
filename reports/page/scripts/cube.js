// Panels with three axes are projected onto two, and rotated by dragging.
// Plotly's own 3-D plots need WebGL, which is not always available, allows few plots on a page, and gives no vector files.

function isCube(panel) {
  return panel.axes.length === 3;
}

// Return the x and y of `coordinates` in the unit square. `panel.view` is set once the user has rotated the panel.
function projectPoints(panel, coordinates) {
  const { azimuth, elevation } = panel.view ?? report.view;
  const [yaw, tilt] = [azimuth, elevation].map((degrees) => (degrees * Math.PI) / 180);
  const right = [-Math.sin(yaw), Math.cos(yaw), 0];
  const up = [-Math.sin(tilt) * Math.cos(yaw), -Math.sin(tilt) * Math.sin(yaw), Math.cos(tilt)];
  const centred = panel.axes.map(({ start, end }, axis) => coordinates[axis].map((value) => (value - start) / (end - start) - 0.5));
  return [right, up].map((direction) =>
    coordinates[0].map((value, point) =>
      value === null ? null : 0.5 + report.cubeScale * direction.reduce((sum, weight, axis) => sum + weight * centred[axis][point], 0),
    ),
  );
}

// `getPanel` returns the panel that `plot` currently displays.
function enableRotation(plot, getPanel, redraw) {
  let lastEvent = null;
  plot.addEventListener("pointerdown", (event) => (lastEvent = isCube(getPanel()) ? event : null));
  for (const end of ["pointerup", "pointercancel", "pointerleave"]) plot.addEventListener(end, () => (lastEvent = null));
  plot.addEventListener("pointermove", (event) => {
    if (!lastEvent) return;
    const { azimuth, elevation } = getPanel().view ?? report.view;
    getPanel().view = {
      azimuth: azimuth - 0.6 * (event.clientX - lastEvent.clientX),
      elevation: Math.max(-90, Math.min(90, elevation + 0.6 * (event.clientY - lastEvent.clientY))),
    };
    lastEvent = event;
    redraw();
  });
}
