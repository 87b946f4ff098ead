// Printing: every section is opened, every plot is drawn, and a table too wide for the paper is split by columns.

// Return groups of column indices that fit `maxWidth`, each beginning with the key columns.
function groupColumns(table, maxWidth) {
  const headers = [...table.rows[0].cells].filter((header) => !header.hidden);
  const keys = headers.filter((header) => header.cellIndex < table.dataset.keys);
  const measureWidth = (group) => group.reduce((sum, header) => sum + header.offsetWidth, 0);
  const groups = [[...keys]];
  for (const header of headers.slice(keys.length)) {
    if (groups.at(-1).length > keys.length && measureWidth([...groups.at(-1), header]) > maxWidth) groups.push([...keys]);
    groups.at(-1).push(header);
  }
  return groups.map((group) => new Set(group.map((header) => header.cellIndex)));
}

function splitTable(scroll) {
  const fullTable = scroll.firstElementChild.cloneNode(true);
  fullTable.removeAttribute("id");
  fullTable.classList.add("part");
  // A browser repeats a header on each page, but not the buttons in it.
  for (const header of fullTable.rows[0].cells) header.replaceChildren(header.textContent);
  for (const swatch of findAll("[data-swatch]", fullTable)) swatch.remove();
  scroll.after(fullTable);
  const parts = groupColumns(fullTable, document.body.clientWidth).map((columns) => {
    const part = fullTable.cloneNode(true);
    for (const row of part.rows) row.replaceChildren(...[...row.cells].filter((cell) => columns.has(cell.cellIndex)));
    return part;
  });
  fullTable.replaceWith(...parts);
}

function preparePrint() {
  if (document.body.classList.contains("printing")) return;
  const [closed, previousTheme] = [findAll("details:not([open])"), theme.name];
  for (const details of closed) details.open = true;
  document.body.classList.add("printing");
  setTheme("light");
  findAll(".table:not(.empty) > .scroll").forEach(splitTable);
  refreshFigures();
  for (const plot of plots.keys()) drawPlot(plot);

  const restorePage = () => {
    for (const details of closed) details.open = false;
    for (const part of findAll(".part")) part.remove();
    document.body.classList.remove("printing");
    setTheme(previousTheme);
    refreshFigures();
  };
  addEventListener("afterprint", restorePage, { once: true });
}
