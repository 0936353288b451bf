// The page of one topic or role: its figures, words, documents, and what the other views say of it.

(() => {
  const FEW_WORDS = 10;
  const MOST_OPEN_TILES = isNarrow ? 6 : 12;
  const hasWords = kind === "topic";
  let current = null;

  const copyOfContent = (element) => [...element.cloneNode(true).childNodes];

  /** A row of a table, with each cell under its heading. */
  function tiles(row) {
    const headings = row.closest("table").tHead.rows[0].cells;
    const tile = (cell) => {
      const heading = el("dt", {}, copyOfContent(headings[cell.cellIndex].querySelector("button > span")));
      const figure = el("dd", { class: cell.matches(".uncertain") ? "uncertain" : "" }, copyOfContent(cell));
      return el("div", { class: cell.matches(".prose") ? "prose" : "" }, heading, figure);
    };
    const filled = all("td", row).filter((cell) => cell.textContent.trim());
    return el("dl", { class: "tiles" }, filled.map(tile));
  }

  function titledTiles(row) {
    const title = el("summary", {}, userText(row.closest(".scroll").ariaLabel));
    return el("details", row.cells.length > MOST_OPEN_TILES + 1 ? {} : { open: "" }, title, tiles(row));
  }

  function copyOfChart(figure) {
    const chart = figure.cloneNode(true);
    chart.firstElementChild.textContent = figure.closest("#effects") ? "Its share, other things equal" : "Its share";
    return chart;
  }

  function showMentions() {
    const about = (tag, views = ".view") => all(`${views}:not(#topic) ${tag}[data-about="${current}"]`);
    const copies = (elements) => elements.map((element) => element.cloneNode(true));
    const sentences = [...new Map(about("li").map((sentence) => [sentence.textContent, sentence])).values()];
    const charts = about("figure").map(copyOfChart);
    byId("topic-figures").replaceChildren(
      ...about("tr", `#${kind}s`).map(tiles),
      sentences.length ? el("ul", { class: "findings" }, copies(sentences)) : "",
    );
    byId("topic-groups").replaceChildren(...about("tr", "#shares").map(titledTiles));
    byId("topic-elsewhere").replaceChildren(
      ...about("tr", `.view:not(#${kind}s, #shares)`).map(titledTiles),
      ...(charts.length ? [el("h3", {}, "How it changes"), el("div", { class: "charts" }, charts)] : []),
      ...copies(about("details")),
    );
  }

  function showWords(state) {
    const words = data.topics[current][state.get("rank") === "probable" ? "probable" : "distinctive"];
    const highest = Math.max(...words.map(([, chance]) => chance));
    const areAll = state.has("words");
    const row = ([word, chance, share]) =>
      el(
        "tr",
        {},
        el("th", { scope: "row" }, el("a", { href: addressOf("search", { q: word }) }, userText(word))),
        el("td", { class: "figure" }, `${chance.toFixed(highest < 1 ? 2 : 1)}%`, meter((100 * chance) / highest)),
        el("td", { class: "figure" }, `${share}%`),
      );
    byId("topic-words").replaceChildren(...words.slice(0, areAll ? undefined : FEW_WORDS).map(row));
    byId("more-words").hidden = words.length <= FEW_WORDS;
    byId("more-words").ariaExpanded = areAll;
    byId("more-words").textContent = areAll ? "Fewer words" : "More words";
  }

  function showClosest() {
    const closest = byId(`topic-${current}`).querySelector(".closest");
    byId("topic-closest").hidden = !closest;
    if (closest) byId("topic-closest").lastElementChild.replaceChildren(...copyOfContent(closest));
  }

  function showEdits() {
    if (current === null) return;
    draft.showIn(current, byId("topic-name"), byId("topic-keep"));
    say("topic-status", draft.problem() || draft.status(current));
  }

  function showStep(id, step) {
    const neighbor = topicNumbers[topicNumbers.indexOf(current) + step];
    byId(id).href = `#topic-${neighbor}`;
    byId(id).hidden = neighbor === undefined;
  }

  function open(topic) {
    current = topic;
    const flags = all(`#topic-${topic} h3 .flag`).flatMap((flag) => [" ", flag.cloneNode(true)]);
    const number = hasWords ? el("span", { class: "number" }, `${topic} `) : "";
    byId("topic-title").replaceChildren(number, topicName(topic), ...flags);
    showStep("larger-topic", -1);
    showStep("smaller-topic", 1);
    showMentions();
    if (!hasWords) return;
    const others = topicNumbers.filter((other) => other !== topic);
    byId("topic-other").replaceChildren(new Option("Choose a topic", ""), ...others.map(topicOption));
    showClosest();
    showEdits();
  }

  if (hasWords) {
    const more = byId("more-words");
    const other = byId("topic-other");
    onPress(more, () => router.set({ words: more.ariaExpanded === "true" ? null : "all" }));
    byId("topic-name").addEventListener("input", ({ target }) => draft.rename(current, target.value));
    onPress(byId("topic-merge"), () => (other.value ? draft.merge([current, Number(other.value)]) : other.focus()));
    onPress(byId("topic-drop"), () => draft.drop([current]));
    onPress(byId("topic-keep"), () => {
      draft.keep(current);
      byId("topic-name").focus();
    });
    store.subscribe(showEdits);
  }

  router.view("topic", (state, id) => {
    const topic = Number(id.replace("topic-", ""));
    if (topic !== current) open(topic);
    if (hasWords) showWords(state);
    showDocuments?.(byId("topic-documents"), state, topic);
  });
})();
