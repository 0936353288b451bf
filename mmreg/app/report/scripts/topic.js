// The page of one topic or role: its figures, words, documents, and what the other views say of it.

const showTopic = (() => {
  const FEW_WORDS = 10;
  const hasWords = kind === "topic";
  let current = null;

  const copyOfContent = (element) => [...element.cloneNode(true).childNodes];

  /** A row of a table, with each cell under its heading. */
  function tiles(row) {
    const headings = row.closest("table").tHead.rows[0].cells;
    const tile = (cell) =>
      el(
        "div",
        { class: cell.matches(".prose") ? "prose" : "" },
        el("dt", {}, copyOfContent(headings[cell.cellIndex].querySelector("button > span"))),
        el("dd", { class: cell.matches(".uncertain") ? "uncertain" : "" }, copyOfContent(cell)),
      );
    return el(
      "dl",
      { class: "tiles" },
      all("td", row)
        .filter((cell) => cell.textContent.trim())
        .map(tile),
    );
  }

  function showMentions() {
    const about = (tag) => all(`.view:not(#topic) ${tag}[data-about="${current}"]`);
    const copies = (elements) => elements.map((element) => element.cloneNode(true));
    const isOwn = (row) => row.closest(`#${kind}s`);
    const titled = (row) => {
      const title = el("summary", {}, userText(row.closest(".scroll").ariaLabel));
      return el("details", isNarrow && row.cells.length > 7 ? {} : { open: "" }, title, tiles(row));
    };
    const sentences = [...new Map(about("li").map((sentence) => [sentence.textContent, sentence])).values()];
    const charts = copies(about("figure"));
    about("figure").forEach((chart, at) => {
      charts[at].firstElementChild.textContent = chart.closest("#effects")
        ? "Its share, other things equal"
        : "Its share";
    });
    byId("topic-figures").replaceChildren(
      ...about("tr").filter(isOwn).map(tiles),
      sentences.length ? el("ul", { class: "findings" }, copies(sentences)) : "",
    );
    byId("topic-elsewhere").replaceChildren(
      ...about("tr")
        .filter((row) => !isOwn(row))
        .map(titled),
      ...(charts.length ? [el("h3", {}, "How it changes"), el("div", { class: "charts" }, charts)] : []),
      ...copies(about("details")),
    );
  }

  function showWords() {
    const words = data.topics[current][document.querySelector("#word-order :checked").value];
    const highest = Math.max(...words.map(([, chance]) => chance));
    const areAll = byId("more-words").ariaExpanded === "true";
    const row = ([word, chance, share]) =>
      el(
        "tr",
        {},
        el("th", { scope: "row" }, el("a", { href: withQuery("#search", word) }, userText(word))),
        el("td", { class: "figure" }, `${chance.toFixed(highest < 1 ? 2 : 1)}%`, meter((100 * chance) / highest)),
        el("td", { class: "figure" }, `${share}%`),
      );
    byId("topic-words").replaceChildren(...words.slice(0, areAll ? undefined : FEW_WORDS).map(row));
    byId("more-words").hidden = words.length <= FEW_WORDS;
    byId("more-words").textContent = areAll ? "Fewer words" : "More words";
  }

  function showClosest() {
    const closest = byId(`topic-${current}`).querySelector(".closest");
    byId("topic-closest").hidden = !closest;
    if (closest) byId("topic-closest").lastElementChild.replaceChildren(...copyOfContent(closest));
  }

  function showEdits() {
    if (current === null) return;
    const { topics, name, isDropped } = draft.groupOf(current);
    if (byId("topic-name").value !== name) byId("topic-name").value = name;
    Object.assign(byId("topic-name"), { placeholder: fittedNames.get(current), disabled: isDropped });
    if (!topics.includes(Number(byId("topic-merge").value || NaN))) {
      byId("topic-merge").value = topics.find((topic) => topic !== current) ?? "";
    }
    byId("topic-drop").checked = isDropped;
    byId("topic-status").textContent = draft.problem() || draft.status(current);
  }

  if (hasWords) {
    byId("word-order").addEventListener("change", showWords);
    onPress(byId("more-words"), () => {
      byId("more-words").ariaExpanded = String(byId("more-words").ariaExpanded !== "true");
      showWords();
    });
    byId("topic-name").addEventListener("input", ({ target }) => draft.rename(current, target.value));
    byId("topic-drop").addEventListener("change", ({ target }) =>
      target.checked ? draft.drop([current]) : draft.keep(current),
    );
    byId("topic-merge").addEventListener("change", ({ target }) =>
      draft.moveTo(current, target.value ? Number(target.value) : null),
    );
    draft.onChange(showEdits);
  }

  return (topic, query) => {
    current = topic;
    const flags = all(`#topic-${topic} h3 .flag`).flatMap((flag) => [" ", flag.cloneNode(true)]);
    const number = hasWords ? el("span", { class: "number" }, `${topic} `) : "";
    byId("topic-title").replaceChildren(number, topicName(topic), ...flags);
    for (const [id, step] of [
      ["larger-topic", -1],
      ["smaller-topic", 1],
    ]) {
      const neighbour = topicNumbers[topicNumbers.indexOf(topic) + step];
      Object.assign(byId(id), { href: `#topic-${neighbour}`, hidden: neighbour === undefined });
    }
    showMentions();
    if (hasWords) {
      const others = topicNumbers.filter((other) => other !== topic);
      byId("topic-merge").replaceChildren(new Option("No other topic", ""), ...others.map(topicOption));
      showWords();
      showClosest();
      showEdits();
    }
    showDocuments?.(byId("topic-documents"), topic, query);
  };
})();
