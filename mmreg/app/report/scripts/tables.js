// Sorts a table by the column whose heading is pressed, and says when a table has more than its box shows.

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
    const label = html`<span>${[...heading.childNodes]}</span>`;
    render(
      button(label, () => sortBy(heading)),
      heading,
    );
  }
  router.view("*", (state) => {
    tablesInView().forEach((table, at) => showOrder(table, Number(state.get(`sort${at + 1}`))));
  });

  /** A button that counts the cells beyond one edge of a table's box, and scrolls towards them. */
  function cueOf(box, { noun, cells, start, end, size, arrows: [onward, back] }) {
    const place = document.createElement("div");
    const isBeyond = (cell) => cell.getBoundingClientRect()[end] > box.getBoundingClientRect()[end] + 2;
    function show() {
      const overflows = box[`scroll${size}`] > box[`client${size}`] + 2;
      const n = overflows ? all(cells, box).filter(isBeyond).length : 0;
      const label = n ? `${count(n, `more ${noun}`)} ${onward}` : `${back} Back to the first ${noun}`;
      const scroll = () => (n ? box.scrollBy({ [start]: box[`client${size}`] / 2 }) : box.scrollTo({ [start]: 0 }));
      render(overflows ? button(label, scroll, { name: `more-${noun}s` }) : nothing, place);
      box.classList.toggle(`has-more-${noun}s`, n > 0);
    }
    box.addEventListener("scroll", show);
    new ResizeObserver(() => requestAnimationFrame(show)).observe(box);
    router.view(box.closest(".view").id, show); // at once, since the button moves what is below it
    return place;
  }

  const ACROSS = { noun: "column", cells: "thead th", start: "left", end: "right", size: "Width", arrows: "→←" };
  const DOWN = { noun: "row", cells: "tbody tr", start: "top", end: "bottom", size: "Height", arrows: "↓↑" };
  for (const box of all(".scroll")) {
    box.before(cueOf(box, ACROSS));
    box.after(cueOf(box, DOWN));
  }
})();
