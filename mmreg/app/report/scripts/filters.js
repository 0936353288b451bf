// The controls that filter documents by the user's columns.

const filters = all("[data-column]").map((field, position) => {
  const { column, kind } = field.dataset;
  const inputs = all("input, select", field);
  const cellOf = (record) => record[3 + position];

  /** A function that tells whether a cell passes, or null if the reader has set nothing. */
  function cellTest() {
    const [first, last] = inputs.map((input) => input.value);
    if (!first && !last) return null;
    if (kind === "choice") return (cell) => [cell].flat().includes(Number(first));
    if (kind === "text") return (cell) => fold(cell).includes(fold(first));
    const read = kind === "number" ? Number : String;
    return (cell) => (!first || cell >= read(first)) && (!last || cell <= read(last));
  }

  return {
    column,
    test() {
      const passes = cellTest();
      return passes && ((record) => cellOf(record) !== null && passes(cellOf(record)));
    },
    shown(record) {
      const cells = [cellOf(record) ?? []].flat();
      return (kind === "choice" ? cells.map((cell) => inputs[0].options[cell + 1].text) : cells).join(", ");
    },
    clear: () => inputs.forEach((input) => (input.value = "")),
  };
});
