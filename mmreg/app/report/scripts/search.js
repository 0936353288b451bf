// The results of a search: each word's topics, like words, topics by name, and then the documents.

(() => {
  const MOST_CARDS = 4;
  const MOST_TOPICS = 6;
  const MOST_CHIPS = 12;
  const title = byId("search-title").textContent;

  /** The model's count leaves out negated uses and phrases, so where the documents are listed, theirs is given. */
  function howOften(word, uses) {
    if (!showDocuments) return `Counted ${count(uses, "time")}`;
    return `In ${count(documentsWith([termOf(fold(word))]).length, "document")} of this file`;
  }

  function wordCard({ word, uses, shares }) {
    const topics = pairsOf(shares);
    const rest = 100 - topics.slice(0, MOST_TOPICS).reduce((sum, [, percent]) => sum + percent, 0);
    const row = ([topic, percent]) =>
      el("li", {}, el("span", {}, topicLink(topic, word)), el("span", {}, `${percent}%`), meter(percent));
    return el(
      "article",
      {},
      el("h3", {}, userText(word)),
      el("small", {}, `${howOften(word, uses)}. Its uses fall to these topics:`),
      el("ol", { class: "ranking" }, topics.slice(0, MOST_TOPICS).map(row)),
      rest > 2 ? el("small", {}, `Other topics have ${rest}%.`) : [],
    );
  }

  const chips = (label, links) => (links.length ? el("p", { class: "chips" }, label, links.slice(0, MOST_CHIPS)) : []);
  const quoted = (word) => (word.includes(" ") ? `"${word}"` : word);
  const wordLink = ({ word }) => el("a", { href: addressOf("search", { q: quoted(word) }) }, userText(word));

  /** Those that start with `part`, and then those that contain it. */
  function wordsLike(part, known) {
    const like = knownWords.filter((entry) => entry.folded.includes(part) && !known.has(entry));
    const startsSo = ({ folded }) => folded.startsWith(part);
    return [...like.filter(startsSo), ...like.filter((entry) => !startsSo(entry))].slice(0, MOST_CHIPS);
  }

  function aboutWords(query) {
    const terms = termsOf(query).map((term) => term.text);
    if (!terms.length) return [chips("Try a word:", knownWords.slice(0, MOST_CHIPS).map(wordLink))];
    const known = new Set([terms.join(" "), ...terms].flatMap((term) => vocabulary.get(term) ?? []));
    const like = wordsLike(terms.at(-1), known);
    const named = topicNumbers.filter((topic) => terms.every((term) => fold(shownNames.get(topic)).includes(term)));
    const missing =
      "No topic is listed for this. It may be part of a word, too rare, or a common word that the model skips.";
    return [
      known.size ? el("div", { class: "cards" }, [...known].slice(0, MOST_CARDS).map(wordCard)) : el("p", {}, missing),
      chips("Words like it:", like.map(wordLink)),
      chips(
        "Topics named so:",
        named.map((topic) => topicLink(topic)),
      ),
    ];
  }

  const box = byId("query");
  box.addEventListener("input", () => {
    if (byId("search").matches(".current")) router.set({ q: box.value, page: null, node: null });
    else router.go(addressOf("search", { q: box.value }));
  });
  box.addEventListener("keydown", ({ key, isComposing }) => {
    if (key !== "Enter" || isComposing) return;
    if (!byId("search").matches(".current")) router.go(addressOf("search", { q: box.value }));
    focusOn(byId("search-title"));
  });
  router.view("*", (state) => {
    const query = byId("search").matches(".current") ? (state.get("q") ?? "") : "";
    if (box.value !== query) box.value = query;
  });

  router.view("search", (state) => {
    const query = state.get("q")?.trim() ?? "";
    const node = nodesById.get(state.get("node"));
    if (node) byId("search-title").replaceChildren(userText(node[0]));
    else byId("search-title").replaceChildren(...(query ? ["Results for “", userText(query), "”"] : [title]));
    if (kind === "topic") byId("found-words").replaceChildren(...aboutWords(query).flat());
    if (showDocuments) showDocuments(byId("search-documents"), state);
    else say("search-status", `${count(all("#found-words article").length, "word")} found.`);
  });
})();
