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

/** The documents that have all the terms, after any whose id is the query. A node is searched by its id. */
const documentsWith = (() => {
  let texts = null;
  const foldedTexts = () => (texts ??= data.documents.map(([id, text]) => fold(unit === "node" ? id : text)));
  setTimeout(foldedTexts); // before the first search needs them

  return (query, terms) => {
    const has = (text, term) =>
      unit === "node"
        ? text.includes(term.text)
        : term.pieces.some((piece) => text.includes(piece)) && term.find(text, 1).length > 0;
    const [named, others] = [[], []];
    foldedTexts().forEach((text, at) => {
      const record = data.documents[at];
      if (record[0] === query) named.push(record);
      else if (terms.every((term) => has(text, term))) others.push(record);
    });
    return named.concat(others);
  };
})();
