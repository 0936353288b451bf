// Finds words in texts, marks them, and picks the passage that has most of them.

const fold = (text) =>
  (/[^\0-\x7f]/.test(text) ? text.normalize().replaceAll("İ", "i").replaceAll("’", "'") : text).toLowerCase();

/** The model's words, the commonest first, and the same by the folded spelling of each of their forms. */
const knownWords = data.words.map(([word, uses, shares, ...others]) => ({
  word,
  uses,
  shares,
  forms: [word, ...others],
}));
const vocabulary = new Map();
for (const entry of knownWords.toReversed()) for (const form of entry.forms) vocabulary.set(fold(form), entry);

const negation = { words: new Set(data.negations), skipped: new Set(data.skippedByNegations) };

/** The spellings that count as this word. A negated word has those of the word itself. */
function formsOf(word) {
  const [, prefix = "", rest] = word.match(/^([^_]+_)?(.*)$/s);
  const own = vocabulary.get(fold(word))?.forms ?? [word];
  const inherited = vocabulary.get(fold(rest))?.forms ?? [];
  return [...new Set([...own, ...inherited.map((form) => prefix + form)])];
}

const marks = (() => {
  const PASSAGE = 420;
  const LEAD = 80;
  // A letter of a script that has spaces between its words.
  const SPACED = /(?![\p{sc=Han}\p{sc=Hira}\p{scx=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmr}\p{sc=Mymr}])[\p{L}\p{N}\p{M}]/u;
  const INSIDE = new RegExp(String.raw`(?<=${SPACED.source})${SPACED.source}|(?<=\d)[.,]\d|(?<=\d[.,])\d`, "uy");

  /** Whether a cut here would divide a word, or a number such as 1,000. */
  function isInside(text, at) {
    INSIDE.lastIndex = at;
    return INSIDE.test(text);
  }

  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const SKIPPED = [...negation.skipped].map(literal).join("|");

  /** The tokenizer writes "wasn't very good" as not_good, so the words that it skips may stand in place of the _. */
  function source(word) {
    return literal(word)
      .replace(/^not(?=_|$)/i, "(?:not|cannot|[a-z]{2,6}n't)")
      .replaceAll("'", "['’]")
      .replaceAll("i", "[iİ]")
      .replaceAll(" ", String.raw`\s+`)
      .replace(/(?<=.)_/, () => String.raw`(?:_|\s+(?:(?:${SKIPPED})\s+){0,6}?)`);
  }

  /** A function from a text to the [start, end] of each of these words in it, or of each word that starts so. */
  function finder(words, { asPrefix = false } = {}) {
    const forms = words.flatMap(formsOf).filter(Boolean);
    const longestFirst = forms.sort((a, b) => b.length - a.length);
    const pattern = new RegExp(longestFirst.map(source).join("|") || "(?!)", "giu");
    return (text, most = Infinity) => {
      const spans = [];
      pattern.lastIndex = 0;
      for (let match; spans.length < most && (match = pattern.exec(text));) {
        const { 0: found, index: start } = match;
        let end = start + found.length;
        while (asPrefix && isInside(text, end)) end++;
        if (!isInside(text, start) && !isInside(text, end)) spans.push([start, end]);
      }
      return spans;
    };
  }

  /** The [start, end] of the passage with the most spans. A text that is little longer is kept whole. */
  function passage(text, spans) {
    if (text.length <= 1.5 * PASSAGE) return [0, text.length];
    let start = 0;
    let most = 0;
    let last = 0;
    spans.forEach(([from], first) => {
      while (last < spans.length && spans[last][0] < from + PASSAGE - 2 * LEAD) last++;
      if (last - first <= most) return;
      start = Math.min(from - LEAD, text.length - PASSAGE);
      most = last - first;
    });
    const nextBreak = (at) => {
      const space = text.slice(at, at + 20).search(/\s/);
      return Math.min(text.length, at + (space >= 0 ? space : Number(!text[at]?.isWellFormed())));
    };
    return [start > 0 ? nextBreak(start) : 0, nextBreak(Math.max(start, 0) + PASSAGE)];
  }

  /** The text from `start` to `end`, marked. Spans are [start, end, class]; of two that overlap, the first counts. */
  function marked(text, spans, start, end) {
    const nodes = [];
    for (const [from, to, style = ""] of spans.toSorted((a, b) => a[0] - b[0])) {
      if (from < start || to > end) continue;
      nodes.push(text.slice(start, from), html`<mark class=${style}>${text.slice(from, to)}</mark>`);
      start = to;
    }
    return [...nodes, text.slice(start, end)];
  }

  return { finder, passage, marked };
})();
