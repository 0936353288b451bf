// Filters documents by the user's columns, as the address says: is.rating=1&is.rating=2, from.age=40, has.shop=north.

const filters = all("[data-column]").map((field, position) => {
  const { column, kind } = field.dataset;
  const options = all("[type=checkbox]", field).map((box) => box.value);
  const read = kind === "number" ? Number : String;
  const valuesOf = ({ cells }) =>
    [cells[position] ?? []].flat().map((cell) => (kind === "choice" ? options[cell] : cell));

  /** A function that tells whether a record passes: if one of its values meets all that the reader has set. */
  function test(state) {
    const chosen = state.getAll(`is.${column}`);
    const [part, from, to] = ["has", "from", "to"].map((name) => state.get(`${name}.${column}`));
    const tests = [];
    if (chosen.length) tests.push((value) => chosen.includes(String(value)));
    if (part) tests.push((value) => fold(String(value)).includes(fold(part)));
    if (from) tests.push((value) => value >= read(from));
    if (to) tests.push((value) => value <= read(to));
    return (record) => !tests.length || valuesOf(record).some((value) => tests.every((passes) => passes(value)));
  }

  return { column, test, shown: (record) => valuesOf(record).join(", ") };
});
