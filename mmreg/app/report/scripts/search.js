// A search's results: each word's topics, like words, topics by name, and then the documents. Or a node's neighbors.

const wordLink = (word) =>
  html`<a href=${addressOf("search", { q: word.includes(" ") ? `"${word}"` : word })}><bdi>${word}</bdi></a>`;

{
  const MOST_CARDS = 4;
  const MOST_TOPICS = 6;
  const MOST_CHIPS = 12;
  const NO_TOPIC =
    "No topic is listed for this. It may be part of a word, too rare, or a common word that the model skips.";
  const title = byId("search-title").textContent;
  const words = knownWords.map((entry) => entry.word);
  const foldedWords = words.map(fold);

  /** The model's count leaves out negated uses and phrases, so where the documents are listed, theirs is given. */
  function howOften(word, uses) {
    if (!showDocuments) return `Counted ${count(uses, "time")}`;
    return `In ${count(recordsWith([termOf(fold(word))]).length, "document")} of this file`;
  }

  function wordCard({ word, uses, shares }) {
    const topics = shares.slice(0, MOST_TOPICS);
    const rest = topics.reduce((left, [, percent]) => left - percent, 100);
    const row = ([topic, percent]) =>
      html`<li><span>${topicLink(topic, word)}</span><span>${percent}%</span>${meter(percent)}</li>`;
    return html`<article>
      <h3><bdi>${word}</bdi></h3>
      <small>${howOften(word, uses)}. Its uses fall to these topics:</small>
      <ol class="ranking">${topics.map(row)}</ol>
      ${rest > 2 ? html`<small>Other topics have ${rest}%.</small>` : nothing}
    </article>`;
  }

  function chips(label, items, linkTo) {
    const links = items.slice(0, MOST_CHIPS).map((item) => linkTo(item));
    return links.length ? html`<p class="chips">${label}${links}</p>` : nothing;
  }

  /** Those that start with `part`, and then those that contain it. */
  function wordsLike(part) {
    const places = foldedWords.map((word) => word.indexOf(part));
    return [...words.filter((_, at) => places[at] === 0), ...words.filter((_, at) => places[at] > 0)];
  }

  function aboutWords(query) {
    const terms = termsOf(query).map((term) => term.text);
    if (!terms.length) return chips("Try a word:", words, wordLink);
    const known = [...new Set([terms.join(" "), ...terms].flatMap((term) => vocabulary.get(term) ?? []))];
    const like = wordsLike(terms.at(-1)).filter((word) => !known.some((entry) => entry.word === word));
    const named = topicNumbers.filter((topic) => terms.every((term) => fold(shownNames.get(topic)).includes(term)));
    return [
      known.length
        ? html`<div class="cards">${known.slice(0, MOST_CARDS).map(wordCard)}</div>`
        : html`<p>${NO_TOPIC}</p>`,
      chips("Words like it:", like, wordLink),
      chips("Topics named so:", named, topicLink),
    ];
  }

  function neighborsOf(node) {
    const [nNeighbors, ...places] = node.extra;
    const among = places.flatMap((at) => records[at] ?? []);
    const held = among.length < nNeighbors ? `, of which this file lists ${among.length}` : "";
    return { lead: node, head: html`<h3>Its ${count(nNeighbors, "neighbor")}${held}</h3>`, among };
  }

  const box = byId("query");
  const isOpen = () => byId("search").matches(".current");
  const open = () => router.go(addressOf("search", { q: box.value }));
  box.addEventListener("input", () => (isOpen() ? router.set({ q: box.value, page: null, node: null }) : open()));
  box.addEventListener("keydown", ({ key, isComposing }) => {
    if (key !== "Enter" || isComposing) return;
    if (!isOpen()) open();
    focusOn(byId("search-title"));
  });
  router.view("*", (state) => {
    const query = (isOpen() && state.get("q")) || "";
    if (box.value !== query) box.value = query;
  });

  byId("search-title").replaceChildren();
  router.view("search", (state) => {
    const query = state.get("q")?.trim() ?? "";
    const node = unit === "node" && records.find((record) => record.id === state.get("node"));
    const ofQuery = query ? html`Results for “<bdi>${query}</bdi>”` : title;
    render(node ? html`<bdi>${node.id}</bdi>` : ofQuery, byId("search-title"));
    if (kind === "topic") render(aboutWords(query), byId("found-words"));
    if (!showDocuments) return say("search-status", `${count(all("#found-words article").length, "word")} found.`);
    const topic = state.has("topic") ? Number(state.get("topic")) : null;
    const head = query && unit !== "node" ? html`<h3>In the documents</h3>` : nothing;
    showDocuments(byId("search-documents"), state, { topic, head, ...(node && neighborsOf(node)) });
  });
}
