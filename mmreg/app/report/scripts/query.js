// What a query means: every word or "quoted phrase" in it must occur.

/** "isn't very soft" becomes not_soft, as it does for the model. */
function withNegationsJoined(words) {
  const joined = [];
  let waiting = [];
  for (const word of words) {
    const isNegation = negation.words.has(word) || /.n't$|^cannot$/.test(word);
    if (isNegation || word.startsWith('"')) joined.push(...waiting.splice(0));
    if (isNegation || (waiting.length && negation.skipped.has(word))) waiting.push(word);
    else if (!waiting.length) joined.push(word);
    else {
      joined.push(`${waiting[0].replace(/.+n't$|^cannot$/, "not")}_${word}`);
      waiting = [];
    }
  }
  // With no word to join, as in "not for me", the words are a phrase.
  return waiting.length ? [...joined, `"${waiting.join(" ")}"`] : joined;
}

/** The query's phrases, with their quotes, and its words, without the punctuation around them. */
function partsOf(query) {
  const typed = fold(query).replace(/[“”„]/g, '"');
  const spaced = typed.replace(/("[^"]+"?)|[;!?，。、！？]|,(?!\d)/g, (_, phrase) => phrase ?? " ");
  const bare = (word) => word.replace(/^(?:(?![_#@])\p{P})+|(?:(?![_#%*])\p{P})+$/gu, "");
  const parts = spaced.match(/"[^"]+"?|[^\s"]+/g) ?? [];
  const kept = parts.map((part) => (part.startsWith('"') || vocabulary.has(part) ? part : bare(part))).filter(Boolean);
  if (!kept.length) return typed.trim() ? [`"${typed}"`] : []; // such as :) or ?!
  return unit === "node" ? kept : withNegationsJoined(kept);
}

/** A number or a known word is matched whole, unless it ends in *. Any other word matches the start of a word. */
function termOf(part) {
  const unquoted = part.replaceAll('"', "").trim().replace(/\s+/g, " ");
  const text = unquoted.replace(/(?<=.)\*$/, "");
  const isKnown = vocabulary.has(text) || vocabulary.has(text.split("_").at(-1));
  const asPrefix = part.endsWith("*") || !(isKnown || /\d$/.test(text) || part.startsWith('"'));
  // Looking for a plain piece of the term first is many times faster than its pattern.
  const pieces = formsOf(text).map((form) => fold(form).split(/[_ ]/).at(-1).replace(/^not$/, "n"));
  return { text, find: marks.finder([text], { asPrefix }), pieces };
}

const termsOf = (query) => [...new Set(partsOf(query))].map(termOf).filter((term) => term.text);

/** Those that have all the terms, after any whose id is the query. A node is searched by its id. */
function recordsWith(terms, query, among = records) {
  function has(record, term) {
    record.folded ??= fold(unit === "node" ? record.id : record.text);
    if (unit === "node") return record.folded.includes(term.text);
    return term.pieces.some((piece) => record.folded.includes(piece)) && term.find(record.folded, 1).length > 0;
  }
  const others = among.filter((record) => record.id !== query && terms.every((term) => has(record, term)));
  return [...among.filter((record) => record.id === query), ...others];
}
