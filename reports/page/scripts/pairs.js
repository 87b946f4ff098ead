// The dialog that lists the problems on which a clicked pair of algorithms differs.

function showPair(key) {
  const numbers = key.split(" ").map(Number);
  const [first, second] = numbers.map((number) => report.algorithms[number].name);
  const rows = extras.pairs[key].map(([problem, differs, ...cells]) => ({ problem, differs, cells }));
  const differing = rows.filter((row) => row.differs);
  const dialog = document.getElementById("pair");
  const makeRow = (tag, texts) =>
    createElement("tr", {}, ...texts.map((text, column) => createElement(tag, { className: column > 1 ? "n" : "" }, text)));

  dialog.querySelector("h3").textContent = `${first} against ${second}`;
  document.getElementById("pair-summary").textContent = `They differ clearly on ${differing.length} of ${rows.length} problems.`;
  dialog.querySelector("thead").replaceChildren(makeRow("th", ["Problem", "Outcome", first, second, "Holm p"]));
  dialog.querySelector("tbody").replaceChildren(
    ...[...differing, ...rows.filter((row) => !row.differs)].map(({ problem, cells }) => {
      const row = makeRow("td", [report.problems[problem], ...cells]);
      row.cells[1].dataset.verdict = cells[0];
      return row;
    }),
  );
  const button = document.getElementById("pair-select");
  button.textContent = differing.length ? "Select this pair and those problems" : "Select this pair";
  button.onclick = () => {
    setSelection({ algorithms: numbers, problems: (differing.length ? differing : rows).map((row) => row.problem) });
    dialog.close();
    document.getElementById("convergence")?.scrollIntoView();
  };
  dialog.showModal();
}

function initialisePairs() {
  for (const block of findAll(".table")) {
    const rows = findAll("tr[data-algorithms]:not([data-problem])", block).filter((row) => row.dataset.algorithms in extras.pairs);
    for (const row of rows) {
      Object.assign(row, { className: "pair", tabIndex: 0 });
      row.addEventListener("click", () => showPair(row.dataset.algorithms));
      row.addEventListener("keydown", (event) => {
        if (event.key !== "Enter") return;
        event.preventDefault(); // Otherwise the same key event would activate the dialog's first button.
        row.click();
      });
    }
    const hint = createElement("span", { className: "hint" }, " Click a pair to see the problems on which they differ.");
    if (rows.length) block.querySelector(".caption").append(hint);
  }
}
