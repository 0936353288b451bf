// Filters the documents by the user's columns, as the address says: is.rating=1&is.rating=2, from.age=40, has.shop=north.

const filters = all("[data-column]").map((field, position) => {
  const { column, kind } = field.dataset;
  const options = all("[type=checkbox]", field).map((box) => box.value);

  function valuesOf(record) {
    const cells = [record[3 + position] ?? []].flat();
    return kind === "choice" ? cells.map((cell) => options[cell]) : cells;
  }

  /** A document passes if one of its values passes all of these. */
  function valueTests(state) {
    const chosen = state.getAll(`is.${column}`);
    const part = state.get(`has.${column}`);
    const from = state.get(`from.${column}`);
    const to = state.get(`to.${column}`);
    const read = kind === "number" ? Number : String;
    const tests = [];
    if (chosen.length) tests.push((value) => chosen.includes(String(value)));
    if (part) tests.push((value) => fold(String(value)).includes(fold(part)));
    if (from) tests.push((value) => value >= read(from));
    if (to) tests.push((value) => value <= read(to));
    return tests;
  }

  /** A function that tells whether a record passes, or null if the reader has set nothing. */
  function test(state) {
    const tests = valueTests(state);
    if (!tests.length) return null;
    return (record) => valuesOf(record).some((value) => tests.every((passes) => passes(value)));
  }

  return { column, test, shown: (record) => valuesOf(record).join(", ") };
});
