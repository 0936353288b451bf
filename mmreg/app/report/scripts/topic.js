// The page of one topic or role: its figures, words, documents, and what the other views say of it.

{
  const FEW_WORDS = 10;
  const MOST_OPEN_TILES = isNarrow ? 6 : 12;
  const hasWords = kind === "topic";
  let current = null;

  const copyOf = (element) => element.cloneNode(true);
  const contentOf = (element) => [...copyOf(element).childNodes];
  const about = (tag, views = ".view") => all(`${views}:not(#topic) ${tag}[data-about="${current}"]`);

  /** A row of a table, with each cell under its heading. */
  function tiles(row) {
    const headings = all("thead button > span", row.closest("table"));
    const tile = (cell) =>
      html`<div class=${cell.matches(".prose") ? "prose" : ""}>
        <dt>${contentOf(headings[cell.cellIndex])}</dt>
        <dd class=${cell.matches(".uncertain") ? "uncertain" : ""}>${contentOf(cell)}</dd>
      </div>`;
    const filled = all("td", row).filter((cell) => cell.textContent.trim());
    return html`<dl class="tiles">${filled.map(tile)}</dl>`;
  }

  const titledTiles = (row) =>
    html`<details class=${row.cells.length > MOST_OPEN_TILES + 1 ? "" : "starts-open"}>
      <summary><bdi>${row.closest(".scroll").ariaLabel}</bdi></summary>${tiles(row)}
    </details>`;

  function chart(figure) {
    const title = figure.closest("#effects") ? "Its share, other things equal" : "Its share";
    return html`<figure><p class="chart-title">${title}</p>${[...figure.children].slice(1).map(copyOf)}</figure>`;
  }

  function head() {
    const step = (by, label, other = topicNumbers[topicNumbers.indexOf(current) + by]) =>
      html`<a href="#topic-${other}" ?hidden=${other === undefined}>${label}</a>`;
    const number = hasWords ? html`<span class="number">${current} </span>` : nothing;
    const flags = all(`#topic-${current} h3 .flag`).map((flag) => [" ", copyOf(flag)]);
    const sentences = new Map(about("li").map((sentence) => [sentence.textContent, copyOf(sentence)]));
    return html`<p class="steps not-printed">
        <a href="#${kind}s">All ${kind}s</a>${step(-1, "← Larger")}${step(1, "Smaller →")}
      </p>
      <h2 id="topic-title">${number}${topicName(current)}${flags}</h2>
      ${about("tr", `#${kind}s`).map(tiles)}
      <ul class="findings" ?hidden=${!sentences.size}>${sentences.values()}</ul>`;
  }

  function elsewhere() {
    const charts = about("figure").map(chart);
    return [
      about("tr", `.view:not(#${kind}s, #shares)`).map(titledTiles),
      charts.length ? html`<h3>How it changes</h3><div class="charts">${charts}</div>` : nothing,
      about("details").map(copyOf),
    ];
  }

  function showWords(state) {
    const words = data.topics[current][state.get("rank") === "probable" ? "probable" : "distinctive"];
    const highest = Math.max(...words.map(([, chance]) => chance));
    const areAll = state.has("words");
    const row = ([word, chance, share]) =>
      html`<tr>
        <th scope="row">${wordLink(word)}</th>
        <td class="figure">${chance.toFixed(highest < 1 ? 2 : 1)}%${meter((100 * chance) / highest)}</td>
        <td class="figure">${share}%</td>
      </tr>`;
    const more = button(areAll ? "Fewer words" : "More words", () => router.set({ words: areAll ? null : "all" }));
    render(words.slice(0, areAll ? Infinity : FEW_WORDS).map(row), byId("topic-words"));
    render(words.length > FEW_WORDS ? more : nothing, byId("more-words"));
  }

  function showEdits() {
    if (!hasWords || current === null) return;
    render(draft.nameField(current), byId("topic-name"));
    render(
      html`<span role="status">${draft.problem() || draft.status(current)}</span> ${draft.keepButton(current)}`,
      byId("topic-status"),
    );
  }

  function open(topic) {
    current = topic;
    render(head(), byId("topic-head"));
    render(about("tr", "#shares").map(titledTiles), byId("topic-groups"));
    render(elsewhere(), byId("topic-elsewhere"));
    showEdits();
    if (!hasWords) return;
    const closest = all(`#topic-${topic} .closest > *`);
    byId("topic-closest").hidden = !closest.length;
    render(closest.map(copyOf), byId("topic-closest").lastElementChild);
    render(topicNumbers.filter((other) => other !== topic).map(topicOption), byId("topic-other"));
    byId("topic-other").value = "";
  }

  onPress("topic-drop", () => draft.edit("drop", [current]));
  onPress("topic-merge", () => {
    const other = byId("topic-other");
    if (other.value) draft.edit("merge", [current, Number(other.value)]);
    else other.focus();
  });
  store.subscribe(showEdits);
  router.view("topic", (state, id) => {
    const topic = Number(id.replace("topic-", ""));
    if (topic !== current) open(topic);
    if (hasWords) showWords(state);
    showDocuments?.(byId("topic-documents"), state, { topic, head: html`<h3>Its ${unit}s</h3>` });
  });
}
