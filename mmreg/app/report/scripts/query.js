// What a query means: every word or "quoted phrase" in it must occur.

/** A word that the model knows is matched whole, unless it ends in *. Any other matches the start of a word. */
function termsOf(query) {
  const parts =
    fold(query)
      .replace(/[“”„]/g, '"')
      .match(/"[^"]+"?|[^\s"]+/g) ?? [];
  return [...new Set(parts)].flatMap((part) => {
    const text = part
      .replaceAll('"', "")
      .trim()
      .replace(/\s+/g, " ")
      .replace(/(?<=.)\*$/, "");
    if (!text) return [];
    const asPrefix = part.endsWith("*") || !(vocabulary.has(text) || part.startsWith('"'));
    // Looking for a plain piece of the term first is many times faster than its pattern.
    const forms = vocabulary.get(text)?.forms ?? [text];
    const pieces = forms.map((form) => fold(form).split(/[_ ]/).at(-1).replace(/^not$/, "n"));
    return { text, find: marks.finder([text], { asPrefix }), pieces };
  });
}

const matchesQuery = (() => {
  const folded = new Map();

  return (record, query, terms) => {
    const [id, text] = record;
    if (unit === "node") return terms.every((term) => fold(id).includes(term.text));
    if (!terms.length || id === query) return true;
    if (!folded.has(record)) folded.set(record, fold(text));
    const plain = folded.get(record);
    return terms.every(({ pieces, find }) => pieces.some((piece) => plain.includes(piece)) && find(plain, 1).length);
  };
})();
