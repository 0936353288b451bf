// Sorts a table by the column whose heading is pressed, and says when a table is wider than its box.

(() => {
  const collator = new Intl.Collator(undefined, { numeric: true });
  const tablesInView = () => all(".current .sortable");
  const firstOrder = new Map(all(".sortable").map((table) => [table, [...table.tBodies[0].rows]]));
  const hasFigures = (table, column) => firstOrder.get(table).some((row) => row.cells[column].matches(".figure"));

  function figureIn(cell) {
    const text = cell.textContent.replaceAll(",", "").replaceAll("−", "-");
    return Number(text.match(/-?[\d.]+(e[-+]?\d+)?/)?.[0]);
  }

  function sorted(table, column, sign) {
    const rows = firstOrder.get(table);
    const areFigures = hasFigures(table, column);
    const keyOf = areFigures ? figureIn : (cell) => cell.dataset.sort ?? cell.textContent.trim();
    const keys = new Map(rows.map((row) => [row, keyOf(row.cells[column])]));
    const compare = areFigures
      ? (a, b) => isNaN(a) - isNaN(b) || sign * (a - b) // blanks come last either way
      : (a, b) => sign * collator.compare(a, b);
    return rows.toSorted((a, b) => compare(keys.get(a), keys.get(b)));
  }

  /** sort1=-3 sorts the view's first table by its third column, downwards. */
  function showOrder(table, order) {
    const headings = [...table.tHead.rows[0].cells];
    const heading = headings[Math.abs(order) - 1];
    if (order === Number(table.dataset.order ?? 0)) return;
    table.dataset.order = order;
    table.tBodies[0].append(...(heading ? sorted(table, heading.cellIndex, Math.sign(order)) : firstOrder.get(table)));
    for (const each of headings) each.ariaSort = null;
    if (heading) heading.ariaSort = order > 0 ? "ascending" : "descending";
  }

  function sortBy(heading) {
    const table = heading.closest("table");
    const goesDown = heading.ariaSort ? heading.ariaSort === "ascending" : hasFigures(table, heading.cellIndex);
    const column = heading.cellIndex + 1;
    router.set({ [`sort${tablesInView().indexOf(table) + 1}`]: goesDown ? -column : column });
  }

  for (const heading of all(".sortable thead th")) {
    const button = el("button", { type: "button" }, el("span", {}, [...heading.childNodes]));
    heading.append(button);
    onPress(button, () => sortBy(heading));
  }
  router.view("*", (state) => {
    tablesInView().forEach((table, at) => showOrder(table, Number(state.get(`sort${at + 1}`))));
  });

  function addCue(box) {
    const cue = el("button", { type: "button", class: "more-columns", hidden: "" });
    const isBeyond = (cell) => cell.getBoundingClientRect().right > box.getBoundingClientRect().right + 2;
    const nBeyond = () => all("thead th", box).filter(isBeyond).length;
    const show = () => {
      cue.hidden = box.scrollWidth <= box.clientWidth + 2;
      cue.textContent = nBeyond() ? `${count(nBeyond(), "more column")} →` : "← Back to the first column";
      box.classList.toggle("has-more", nBeyond() > 0);
    };
    onPress(cue, () => box.scrollTo({ left: nBeyond() ? box.scrollLeft + box.clientWidth / 2 : 0 }));
    box.before(cue);
    box.addEventListener("scroll", show);
    new ResizeObserver(() => requestAnimationFrame(show)).observe(box);
  }

  all(".scroll").forEach(addCue);
})();
