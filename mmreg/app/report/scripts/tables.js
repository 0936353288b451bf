// Sorts a table by the column whose heading is pressed.

(() => {
  const collator = new Intl.Collator(undefined, { numeric: true });

  function figureIn(cell) {
    const figure = cell.textContent
      .replaceAll(",", "")
      .replaceAll("−", "-")
      .match(/-?[\d.]+(e[-+]?\d+)?/);
    return figure ? Number(figure[0]) : NaN;
  }

  function sort(table, heading) {
    const rows = [...table.tBodies[0].rows];
    const cellOf = (row) => row.cells[heading.cellIndex];
    const areFigures = rows.some((row) => cellOf(row).matches(".figure"));
    const before = heading.getAttribute("aria-sort");
    const sign = (before ? before === "ascending" : areFigures) ? -1 : 1;
    const keyOf = areFigures ? figureIn : (cell) => cell.dataset.sort ?? cell.textContent.trim();
    const keys = new Map(rows.map((row) => [row, keyOf(cellOf(row))]));
    const compare = areFigures
      ? (a, b) => isNaN(a) - isNaN(b) || sign * (a - b) // blanks come last either way
      : (a, b) => sign * collator.compare(a, b);
    table.tBodies[0].append(...rows.sort((a, b) => compare(keys.get(a), keys.get(b))));
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  }

  for (const heading of all(".sortable thead th")) {
    const button = el("button", { type: "button" }, el("span", {}, [...heading.childNodes]));
    heading.append(button);
    onPress(button, () => sort(heading.closest("table"), heading));
  }
})();
