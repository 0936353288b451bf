// Pages through the documents, or the nodes, that pass a query and the filters. A search, a topic and a theme share it.

/** Shows those `among` some records in `place`, under a `head`. With a `topic`, only its own, the best first. */
const showDocuments =
  byId("browser") &&
  (() => {
    const PER_PAGE = 10;
    const MOST_TOPICS = 4;
    const NO_TOPIC =
      unit === "node" ? "It has no links, and so no role." : "It has no word that the model knows, and so no topic.";

    /** A node is listed only where it is counted. A document is also listed under its other main topics. */
    const isUnder = (record, topic) => record.topic === topic || (unit !== "node" && record.shares.has(topic));

    function tallyOf(found, topic) {
      if (!found.length) return `No ${unit} in this file matches.`;
      const total = count(found.length, unit);
      if (topic === null || found.length === 1) return total;
      if (unit === "node") return `${total}, those with most of the role first`;
      const n = found.filter((record) => record.topic === topic).length;
      return `${total} with some of the topic, of which ${whole(n)} ${n === 1 ? "is" : "are"} most about it`;
    }

    function item(record, topic = null, text = nothing) {
      const { id, shares } = record;
      const cell = (filter) =>
        filter.shown(record) && html` · <bdi>${filter.column}</bdi>: <bdi>${filter.shown(record)}</bdi>`;
      const main = [...shares].filter(([each], rank) => rank < MOST_TOPICS || each === topic);
      const chips = main.map(([each, percent]) => topicLink(each, "", ` · ${percent}%`));
      const caveat = record.topic < 0 ? "It fits no topic well. The nearest:" : "";
      const name = html`<bdi>${id}</bdi>`;
      const ofNode = html`<p><b><a href=${addressOf("search", { node: id })}>${name}</a></b>${filters.map(cell)}</p>`;
      return html`<li>
        ${unit === "node" ? ofNode : html`<small>Document ${name}${filters.map(cell)}</small>${text}`}
        ${chips.length ? html`<p class="chips">${caveat}${chips}</p>` : html`<small>${NO_TOPIC}</small>`}
      </li>`;
    }

    /** The passage that matters, and if there is more, a button that shows the whole text around it. */
    function body(record, terms, findWords, opened) {
      const text = record.text.normalize();
      const sought = terms.flatMap((term) => term.find(text)).map((span) => [...span, "sought"]);
      const spans = [...sought.sort((a, b) => a[0] - b[0]), ...findWords(text)];
      const [start, end] = marks.passage(text, sought.length ? sought : spans);
      const part = (from, to) => html`<span>${marks.marked(text, spans, from, to)}</span>`;
      const isOpen = opened.includes(record.id);
      const rest = (from, to) => (isOpen ? part(from, to) : html`<span>${from < to ? " … " : ""}</span>`);
      function toggle({ target: { previousElementSibling: box } }) {
        router.set({ whole: toggled(opened, record.id) });
        box.scrollTop = box.children[1].offsetTop - box.clientHeight / 3;
        box.focus();
      }
      return html`<p class="text ${isOpen ? "whole" : ""}" dir="auto" tabindex=${isOpen ? 0 : nothing}
        >${rest(0, start)}${part(start, end)}${rest(end, text.length)}</p>
        ${end - start < text.length ? button(isOpen ? "Show only the passage" : "Read it all", toggle) : nothing}`;
    }

    function pager(page, nPages) {
      function turn(to) {
        router.set({ page: to, whole: null });
        goTo(byId("tally"));
      }
      return html`<p id="pager" class="not-printed" ?hidden=${nPages < 2}>
        ${button("← Previous", () => turn(page - 1), { name: "previous", isEnabled: page > 1 })}
        <span id="page">Page ${page} of ${whole(nPages)}</span>
        ${button("Next →", () => turn(page + 1), { name: "next", isEnabled: page < nPages })}
      </p>`;
    }

    /** A search's words are in the page's own box, and aren't among its filters. */
    function clearButton(state) {
      const names = all("#browser [data-param]").map((control) => control.dataset.param);
      const inUse = names.filter((name) => state.has(name) && !(name === "q" && byId("browser").closest("#search")));
      function clear() {
        router.set(Object.fromEntries([...inUse, "page"].map((name) => [name, null])));
        focusOn(byId("tally"));
      }
      return inUse.length ? button("Clear the filters", clear) : nothing;
    }

    function show(place, state, { head, among = records, topic = null, lead = null }) {
      const query = state.get("q")?.trim() ?? "";
      const terms = termsOf(query);
      const tests = filters.map((filter) => filter.test(state));
      if (topic !== null) tests.unshift((record) => isUnder(record, topic));
      const found = recordsWith(
        terms,
        query,
        among.filter((record) => tests.every((passes) => passes(record))),
      );
      if (topic !== null) found.sort((a, b) => (b.shares.get(topic) ?? 0) - (a.shares.get(topic) ?? 0));
      const nPages = Math.ceil(found.length / PER_PAGE);
      const page = clamp(parseInt(state.get("page")) || 1, 1, nPages);
      const findWords = marks.finder(data.topics[topic]?.marked ?? []);
      const listed = found.slice((page - 1) * PER_PAGE, page * PER_PAGE);
      const items = listed.map((record) => item(record, topic, body(record, terms, findWords, state.getAll("whole"))));

      if (!place.contains(byId("browser"))) place.append(byId("browser"));
      render([lead && html`<ul id="node">${item(lead)}</ul>`, head], byId("browser-head"));
      say("tally", tallyOf(found, topic) + (page > 1 ? `. Page ${page}` : ""));
      render(clearButton(state), byId("clear-filters"));
      render(html`<ol id="documents">${items}</ol>${pager(page, nPages)}`, byId("found"));
    }

    render(topicNumbers.map(topicOption), byId("topic-filter"));
    byId("filter-panel")?.classList.toggle("starts-open", !isNarrow || filters.length < 2);
    onPress("to-documents", () => goTo(byId("browser-head")));
    return show;
  })();
