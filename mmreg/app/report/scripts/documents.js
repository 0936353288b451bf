// Pages through the documents, or the nodes, that pass a topic, a query and the filters.

/** Shows them inside `place`. It is null if the page has no documents. */
const showDocuments =
  byId("browser") &&
  (() => {
    const PER_PAGE = isNarrow ? 5 : 10;
    const MOST_TOPICS = 4;
    const state = { topic: null, query: "", terms: [], found: [], page: 0, findWords: () => [] };

    function shareOf([, , shares], topic) {
      for (let at = 0; at < shares.length; at += 2) if (shares[at] === topic) return shares[at + 1];
      return -1;
    }

    function find() {
      const { topic, query } = state;
      const tests = filters.map((filter) => filter.test()).filter(Boolean);
      byId("clear-filters").hidden = !tests.length;
      if (topic !== null) tests.unshift((record) => shareOf(record, topic) >= 0);
      state.terms = termsOf(query);
      state.findWords = marks.finder(data.topics[topic]?.marked ?? []);
      state.found = documentsWith(query, state.terms).filter((record) => tests.every((passes) => passes(record)));
      if (topic !== null) state.found.sort((a, b) => shareOf(b, topic) - shareOf(a, topic));
      turnTo(0);
    }

    function turnTo(page) {
      const { found, topic } = state;
      const nPages = Math.ceil(found.length / PER_PAGE);
      state.page = page;
      byId("documents").replaceChildren(...found.slice(page * PER_PAGE, (page + 1) * PER_PAGE).map(item));
      const order = topic !== null && found.length > 1 ? `, those with most of the ${kind} first` : "";
      const where = page ? `. Page ${page + 1}` : "";
      byId("tally").textContent = found.length
        ? count(found.length, unit) + order + where
        : `No ${unit} in this file matches.`;
      byId("pager").hidden = nPages < 2;
      byId("page").textContent = `Page ${page + 1} of ${nPages.toLocaleString("en")}`;
      setEnabled(byId("previous"), page > 0);
      setEnabled(byId("next"), page + 1 < nPages);
    }

    function item(record) {
      const [id, text, shares] = record;
      const cells = filters.flatMap(({ column, shown }) =>
        shown(record) ? [" · ", userText(column), ": ", userText(shown(record))] : [],
      );
      const topics = pairsOf(shares).filter(([topic], rank) => rank < MOST_TOPICS || topic === state.topic);
      return el(
        "li",
        {},
        unit === "node"
          ? el("p", {}, el("b", {}, userText(id)), cells)
          : el("small", {}, "Document ", userText(id), cells),
        unit === "node" ? [] : body(text.normalize()),
        el(
          "p",
          { class: "chips" },
          topics.map(([topic, percent]) => topicLink(topic, "", ` · ${percent}%`)),
        ),
      );
    }

    /** The passage that matters, and if there is more, a button that shows the whole text around it. */
    function body(text) {
      const sought = state.terms.flatMap((term) => term.find(text)).map((span) => [...span, "sought"]);
      const spans = [...sought.sort((a, b) => a[0] - b[0]), ...state.findWords(text)];
      const [start, end] = marks.passage(text, sought.length ? sought : spans);
      const part = (from, to) => el("span", {}, marks.marked(text, spans, from, to));
      const passage = part(start, end);
      const inShort = [start > 0 ? "…" : "", passage, end < text.length ? " …" : ""];
      const box = el("p", { class: "text", dir: "auto" }, inShort);
      if (end - start === text.length) return [box];

      const button = el("button", { type: "button", "aria-expanded": false }, "Read it all");
      onPress(button, () => {
        const isWhole = box.classList.toggle("whole");
        box.replaceChildren(...(isWhole ? [part(0, start), passage, part(end, text.length)] : inShort));
        box.scrollTop = isWhole ? passage.offsetTop - box.clientHeight / 3 : 0;
        box.tabIndex = isWhole ? 0 : -1;
        button.setAttribute("aria-expanded", isWhole);
        button.textContent = isWhole ? "Show only the passage" : "Read it all";
        if (isWhole) box.focus();
      });
      return [box, button];
    }

    byId("topic-filter").append(new Option("Any", ""), ...topicNumbers.map(topicOption));
    if (isNarrow && filters.length > 2) byId("filter-panel").open = false;
    const change = (changes) => (Object.assign(state, changes), find());
    byId("filters")?.addEventListener("input", find);
    byId("within").addEventListener("input", ({ target }) => change({ query: target.value.trim() }));
    byId("topic-filter").addEventListener("input", ({ target }) =>
      change({ topic: target.value ? Number(target.value) : null }),
    );
    onPress(byId("clear-filters"), () => {
      filters.forEach((filter) => filter.clear());
      find();
      focusOn(byId("tally"));
    });
    if (byId("to-documents")) onPress(byId("to-documents"), () => goTo(byId("browser-title")));
    for (const [id, step] of [
      ["previous", -1],
      ["next", 1],
    ]) {
      onPress(byId(id), () => {
        turnTo(state.page + step);
        goTo(byId("tally"));
      });
    }

    return (place, topic, query) => {
      const isSearch = topic === null;
      const menu = byId("topic-filter");
      if (!place.contains(menu)) {
        place.append(byId("browser"));
        menu.value = "";
      }
      byId("topic-field").hidden = !isSearch;
      byId("within-field").hidden = isSearch;
      byId("within").value = query;
      byId("browser-title").hidden = isSearch && (!query || unit === "node");
      byId("browser-title").textContent = isSearch ? "In the documents" : `Its ${unit}s`;
      change({ topic: menu.value ? Number(menu.value) : topic, query });
    };
  })();
