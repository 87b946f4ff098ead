// The indices of the selected algorithms and problems, and their two pickers.

const selection = { algorithms: new Set(report.algorithms.keys()), problems: new Set(report.problems.keys()) };

function isFiltered(kind) {
  return selection[kind].size < report[kind].length;
}

// A null `algorithm` or `problem` matches any selection.
function isSelected({ algorithm = null, problem = null }) {
  return (algorithm === null || selection.algorithms.has(algorithm)) && (problem === null || selection.problems.has(problem));
}

function setSelection(indicesByKind) {
  for (const [kind, numbers] of Object.entries(indicesByKind)) {
    selection[kind] = new Set(numbers);
    for (const box of findAll(`#${kind}-picker [type=checkbox]`)) box.checked = selection[kind].has(Number(box.value));
    const count = isFiltered(kind) ? `${selection[kind].size} of` : "all";
    document.querySelector(`#choose-${kind} b`).textContent = `${count} ${report[kind].length}`;
  }
  const hasFilter = isFiltered("algorithms") || isFiltered("problems");
  document.getElementById("show-all").hidden = document.querySelector("#verdict .selection-note").hidden = !hasFilter;
  document.dispatchEvent(new Event("selection"));
}

// Show a note in `block` on the statistics that ignore the selection, since the browser recomputes nothing.
function showSelectionNote(block, { empty, byProblem, algorithmNote }) {
  const notes = [];
  if (empty) notes.push("Nothing here belongs to the selection.");
  else {
    if (isFiltered("problems") && !byProblem) notes.push("This rests on all problems, not only the selected ones.");
    if (isFiltered("algorithms") && algorithmNote) notes.push(algorithmNote);
  }
  const note = block.querySelector(".selection-note");
  note.textContent = notes.join(" ");
  note.hidden = !notes.length;
  block.classList.toggle("empty", empty);
}

function initialisePicker(kind) {
  const picker = document.getElementById(`${kind}-picker`);
  const getVisibleIndices = () => findAll("li:not([hidden]) input", picker).map((box) => Number(box.value));
  picker.addEventListener("change", ({ target }) => {
    if (target.type === "checkbox") setSelection({ [kind]: findAll(":checked", picker).map((box) => Number(box.value)) });
  });
  picker.addEventListener("click", ({ target }) => {
    if (target.tagName !== "BUTTON") return;
    const groups = { all: getVisibleIndices(), none: [], own: getVisibleIndices().filter((number) => report[kind][number].own) };
    setSelection({ [kind]: groups[target.value] ?? [Number(target.value)] });
  });
  picker.querySelector("[type=search]")?.addEventListener("input", ({ target }) => {
    for (const item of findAll("li", picker)) {
      item.hidden = !item.firstChild.textContent.toLowerCase().includes(target.value.toLowerCase());
    }
  });
  picker.addEventListener("beforetoggle", () => {
    // Scroll the bar to the top of the viewport if the picker would have too little space below it.
    const button = document.getElementById(`choose-${kind}`);
    if (button.getBoundingClientRect().bottom > 0.6 * innerHeight) document.getElementById("bar").scrollIntoView();
    const { left, bottom } = button.getBoundingClientRect();
    picker.style.inset = `${bottom + 4}px auto auto ${Math.max(8, Math.min(left, innerWidth - 392))}px`;
    picker.style.maxHeight = `${innerHeight - bottom - 16}px`;
  });
}

function initialiseSelection() {
  if (!report.algorithms.length) return;
  initialisePicker("algorithms");
  initialisePicker("problems");
  document.getElementById("show-all").addEventListener("click", () => {
    setSelection({ algorithms: report.algorithms.keys(), problems: report.problems.keys() });
  });
}
