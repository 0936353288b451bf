// Pages through the documents, or the nodes, that pass a topic, a query and the filters.

const nodesById = new Map(unit === "node" ? data.documents.map((record) => [record[0], record]) : []);

/** Shows them inside `place`, as `state` says. It is null if the page has no documents. */
const showDocuments =
  byId("browser") &&
  (() => {
    const PER_PAGE = isNarrow ? 5 : 10;
    const MOST_TOPICS = 4;
    const NO_TOPIC = "It has no word that the model knows, and so no topic.";
    let shown = { topic: null, terms: [], page: 1, findWords: () => [], whole: new Set() };

    function shareOf([, , shares], topic) {
      for (let at = 0; at < shares.length; at += 2) if (shares[at] === topic) return shares[at + 1];
      return -1;
    }

    function linksOf(node) {
      const [, nNeighbors, ...places] = node.at(-1);
      return { nNeighbors, neighbors: new Set(places.flatMap((at) => data.documents.slice(at, at + 1))) };
    }

    const isCountedUnder = (record, topic) => record.at(-1)[0] === topic;
    /** A node is listed only where it is counted. A document is also listed under its other main topics. */
    const isUnder = (record, topic) =>
      isCountedUnder(record, topic) || (unit !== "node" && shareOf(record, topic) >= 0);

    function tallyOf(found, topic) {
      if (!found.length) return `No ${unit} in this file matches.`;
      const total = count(found.length, unit);
      if (topic === null || found.length === 1) return total;
      if (unit === "node") return `${total}, those with most of the role first`;
      const n = found.filter((record) => isCountedUnder(record, topic)).length;
      return `${total} with some of the topic, of which ${n.toLocaleString("en")} ${n === 1 ? "is" : "are"} most about it`;
    }

    function find(state, topic, node) {
      const query = state.get("q")?.trim() ?? "";
      const terms = termsOf(query);
      const tests = filters.map((filter) => filter.test(state)).filter(Boolean);
      if (topic !== null) tests.unshift((record) => isUnder(record, topic));
      const neighbors = node && linksOf(node).neighbors;
      if (neighbors) tests.unshift((record) => neighbors.has(record));
      const found = documentsWith(terms, query).filter((record) => tests.every((passes) => passes(record)));
      if (topic !== null) found.sort((a, b) => shareOf(b, topic) - shareOf(a, topic));
      return { terms, found };
    }

    function list(state, topic, node) {
      const { terms, found } = find(state, topic, node);
      const nPages = Math.ceil(found.length / PER_PAGE);
      const page = Math.max(1, Math.min(parseInt(state.get("page")) || 1, nPages));
      const findWords = marks.finder(data.topics[topic]?.marked ?? []);
      shown = { topic, terms, page, findWords, whole: new Set(state.getAll("whole")) };
      byId("documents").replaceChildren(...found.slice((page - 1) * PER_PAGE, page * PER_PAGE).map(item));
      say("tally", tallyOf(found, topic) + (page > 1 ? `. Page ${page}` : ""));
      say("page", `Page ${page} of ${nPages.toLocaleString("en")}`);
      byId("pager").hidden = nPages < 2;
      setEnabled(byId("previous"), page > 1);
      setEnabled(byId("next"), page < nPages);
    }

    const chip = ([topic, percent]) => topicLink(topic, "", ` · ${percent}%`);

    function item(record) {
      const [id, text, shares] = record;
      const cells = filters
        .filter((filter) => filter.shown(record))
        .flatMap((filter) => [" · ", userText(filter.column), ": ", userText(filter.shown(record))]);
      const topics = pairsOf(shares).filter(([topic], rank) => rank < MOST_TOPICS || topic === shown.topic);
      return el(
        "li",
        {},
        unit === "node"
          ? el("p", {}, el("b", {}, el("a", { href: addressOf("search", { node: id }) }, userText(id))), cells)
          : el("small", {}, "Document ", userText(id), cells),
        unit === "node" ? [] : body(id, text.normalize()),
        topics.length ? el("p", { class: "chips" }, topics.map(chip)) : el("small", {}, NO_TOPIC),
      );
    }

    /** The passage that matters, and if there is more, a button that shows the whole text around it. */
    function body(id, text) {
      const sought = shown.terms.flatMap((term) => term.find(text)).map((span) => [...span, "sought"]);
      const spans = [...sought.sort((a, b) => a[0] - b[0]), ...shown.findWords(text)];
      const [start, end] = marks.passage(text, sought.length ? sought : spans);
      const part = (from, to) => el("span", {}, marks.marked(text, spans, from, to));
      const passage = part(start, end);
      const inShort = [start > 0 ? "…" : "", passage, end < text.length ? " …" : ""];
      const box = el("p", { class: "text", dir: "auto" }, inShort);
      if (end - start === text.length) return [box];

      const button = el("button", { type: "button" });
      const showWhole = (isWhole) => {
        box.classList.toggle("whole", isWhole);
        box.replaceChildren(...(isWhole ? [part(0, start), passage, part(end, text.length)] : inShort));
        box.scrollTop = isWhole ? passage.offsetTop - box.clientHeight / 3 : 0;
        box.tabIndex = isWhole ? 0 : -1;
        button.ariaExpanded = isWhole;
        button.textContent = isWhole ? "Show only the passage" : "Read it all";
      };
      onPress(button, () => {
        if (!shown.whole.delete(id)) shown.whole.add(id);
        router.note({ whole: [...shown.whole] });
        showWhole(shown.whole.has(id));
        if (shown.whole.has(id)) box.focus();
      });
      showWhole(shown.whole.has(id));
      return [box, button];
    }

    /** The parts of the state that the controls now in view set. */
    function filterNames() {
      const controls = all("[data-param]", byId("browser")).filter((control) => !control.closest("[hidden]"));
      return controls.map((control) => control.dataset.param);
    }

    function titleOf(node) {
      const { nNeighbors, neighbors } = linksOf(node);
      const held = neighbors.size < nNeighbors ? `, of which this file lists ${neighbors.size}` : "";
      return `Its ${count(nNeighbors, "neighbor")}${held}`;
    }

    function turn(step) {
      router.set({ page: shown.page + step, whole: null });
      goTo(byId("tally"));
    }

    byId("topic-filter").append(new Option("Any", ""), ...topicNumbers.map(topicOption));
    if (isNarrow && filters.length > 1) byId("filter-panel").open = false;
    onPress(byId("previous"), () => turn(-1));
    onPress(byId("next"), () => turn(1));
    onPress(byId("clear-filters"), () => {
      router.set(Object.fromEntries([...filterNames(), "page"].map((name) => [name, null])));
      focusOn(byId("tally"));
    });
    if (byId("to-documents")) onPress(byId("to-documents"), () => goTo(byId("browser-title")));

    return (place, state, topicOfPage = null) => {
      const isSearch = topicOfPage === null;
      const node = nodesById.get(state.get("node"));
      if (!place.contains(byId("browser"))) place.append(byId("browser"));
      byId("topic-field").hidden = !isSearch;
      byId("within-field").hidden = isSearch;
      byId("browser-title").hidden = isSearch && !node && (!state.has("q") || unit === "node");
      say("browser-title", isSearch ? "In the documents" : `Its ${unit}s`);
      byId("node").replaceChildren(...(node ? [item(node)] : []));
      if (node) say("browser-title", titleOf(node));
      byId("clear-filters").hidden = !filterNames().some((name) => state.has(name));
      list(state, topicOfPage ?? (state.has("topic") ? Number(state.get("topic")) : null), node);
    };
  })();
