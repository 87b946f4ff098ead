// Tables: rows and columns follow the selection, headers sort, and the names of rows stay in view.

const collator = new Intl.Collator(undefined, { numeric: true });

// A pair's row is visible if both its algorithms are selected, or if one of them is the only selected algorithm.
function belongsToSelection({ dataset }) {
  const algorithms = (dataset.algorithms?.split(" ") ?? []).map((number) => ({ algorithm: Number(number) }));
  const isVisible = selection.algorithms.size === 1 && algorithms.length ? algorithms.some(isSelected) : algorithms.every(isSelected);
  return isVisible && isSelected({ problem: dataset.problem === undefined ? null : Number(dataset.problem) });
}

function filterTables() {
  for (const element of findAll("main :is([data-algorithms], [data-problem])")) element.hidden = !belongsToSelection(element);
  for (const block of findAll(".table")) {
    const table = block.querySelector("table");
    const [headers, rows] = [[...table.tHead.rows[0].cells], [...table.tBodies[0].rows]];
    for (const row of rows) headers.forEach((header, column) => (row.cells[column].hidden = header.hidden));
    if (block.closest("#search")) continue;
    showSelectionNote(block, {
      empty: rows.every((row) => row.hidden) || (headers.length > 1 && headers.slice(1).every((header) => header.hidden)),
      byProblem: "problem" in block.dataset || table.querySelector("[data-problem]") !== null,
      algorithmNote: !block.closest("#reliability") && "What compares algorithms here still rests on all of them.",
    });
  }
}

// Make the key columns of `table` sticky, each offset by the widths of the preceding ones.
function pinRowNames(table) {
  const keys = [...table.rows[0].cells].slice(0, table.dataset.keys);
  table.style.setProperty("--names", keys.filter((header) => !header.classList.contains("n")).length || 1);
  for (const row of table.rows) {
    for (const { cellIndex } of keys) {
      row.cells[cellIndex].classList.add("key");
      row.cells[cellIndex].style.left = `var(--left-${cellIndex})`;
    }
  }
  const resizeObserver = new ResizeObserver(() => {
    const starts = keys.map((_, column) => keys.slice(0, column).reduce((sum, header) => sum + header.offsetWidth, 0));
    starts.forEach((start, column) => table.style.setProperty(`--left-${column}`, `${start}px`));
  });
  for (const header of keys) resizeObserver.observe(header);
}

function sortTable(header) {
  const direction = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");

  const body = header.closest("table").tBodies[0];
  const numeric = header.classList.contains("n");
  const rows = [...body.rows].map((row) => {
    const cell = row.cells[header.cellIndex];
    const key = numeric ? parseFloat(cell.dataset.v ?? cell.textContent) : cell.textContent;
    return { row, key, blank: key === "" || Number.isNaN(key) };
  });
  // Blank cells go last in either direction.
  rows.sort((a, b) => a.blank - b.blank || direction * (numeric ? a.key - b.key : collator.compare(a.key, b.key)) || 0);
  body.append(...rows.map(({ row }) => row));
}

function initialiseTables() {
  for (const header of findAll(".table th")) header.addEventListener("click", () => sortTable(header));
  findAll(".table table").forEach(pinRowNames);
  document.addEventListener("selection", filterTables);
}
