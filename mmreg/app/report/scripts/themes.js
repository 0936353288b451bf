// The tree of themes, one node at a time: #themes?node=120&level=3&page=2.
// `node` is the open one, or -1 for the documents that fit none. `level` is the one listed, or "all".

if (byId("themes-body")) {
  const COLOURS = `#2563b8 #f0a03c #2e9e6b #d6455d #8558c4 #4fc0dd #8c5a3c #f095c4 #a7c93f #17374f
      #e3c520 #0f7b7b #b8338f #7fa6f0 #d9601a #6b7a1e #b9a0e8 #74d3ae #8a1f2f #c9a27a`.split(/\s+/);
  const MOST_BARS = 15;
  const { noun, nouns, total, source } = JSON.parse(byId("themes-body").dataset.aboutTree);
  const titleOfAll = byId("themes-title").textContent;

  // The page has the whole tree as a table, for a reader with no script. A path runs from the top level to the node.
  const root = { id: null, level: 0, size: total, path: [] };
  const nodes = new Map();
  for (const row of all("#themes-rows tr")) {
    const node = JSON.parse(row.dataset.node); // {id, parent, level, size, share}
    node.parent = nodes.get(node.parent) ?? root;
    node.path = [...node.parent.path, node];
    node.name = row.querySelector("bdi").textContent;
    node.about = row.querySelector("small");
    nodes.set(node.id, node);
  }
  const strays = nodes.get(-1);
  // The same order at every visit, so that an address keeps its page.
  const shuffled = records.map((record, at) => [(at * 0.6180339887) % 1, record]).sort((a, b) => a[0] - b[0]);
  let current = null; // {open, listed, colours}

  const percent = (part, of) => `${((100 * part) / (of || 1)).toFixed(1)}%`;
  const capitalized = (word) => word.charAt(0).toUpperCase() + word.slice(1);
  const nameOf = (node) => shownNames.get(node.id) ?? node.name;
  const link = (node, label = topicName(node.id, nameOf(node))) =>
    html`<a href=${addressOf("themes", { node: node.id })}>${label}</a>`;
  const isUnder = (node, open) => open === root || Boolean(node?.path.includes(open));
  const isLeaf = (node) => node === strays || node.level === nouns.length;
  const colouredAbove = (node) => node?.path.find((each) => current.colours.has(each));

  function heading(open) {
    if (open === root) return html`<h2 id="themes-title">${titleOfAll}</h2>`;
    const above = open.path.slice(0, -1).map((node) => [" › ", link(node)]);
    const ofParent =
      open.level > 1 ? ` and ${percent(open.size, open.parent.size)} of its ${nouns[open.level - 2]}` : "";
    const words = fittedNames.has(open.id)
      ? html`<a class="see" href="#topic-${open.id}">Its words and figures</a>`
      : "";
    return html`<p id="themes-path" class="not-printed">${link(root, "All themes")}${above}</p>
      <h2 id="themes-title">${topicName(open.id, nameOf(open))}</h2>
      <p class="about"><b>${count(open.size, noun)}</b>, which is ${open.share} of all${ofParent}. ${words}</p>`;
  }

  function levelLinks(open, below, listedLevel) {
    const levels = [...new Set(below.map((node) => node.level))];
    const labelOf = (level) => count(below.filter((node) => node.level === level).length, nouns[level - 1]);
    const choice = (level, label = labelOf(level)) =>
      html`<a href=${addressOf("themes", { node: open.id, level })} aria-current=${level === listedLevel}>${label}</a>`;
    return levels.length > 1 ? [levels.map((level) => choice(level)), choice("all", "Whole tree")] : nothing;
  }

  function tableRows({ open, listed, colours }, isIndented) {
    const largest = Math.max(1, ...listed.map((node) => node.size));
    const depth = (node) => (isIndented ? node.level - open.level - 1 : 0);
    return listed.map(
      (node) =>
        html`<tr style="--key:${colours.get(colouredAbove(node)) ?? "var(--grey)"};--depth:${depth(node)}">
          <th scope="row"><b>${link(node)}</b>${node.about.cloneNode(true)}</th>
          <td class="figure">${whole(node.size)}</td>
          <td class="figure plot">${node.share}${meter((100 * node.size) / largest, "")}</td>
        </tr>`,
    );
  }

  function scene() {
    const { open, colours } = current;
    const groups = new Map([...colours].map(([node, colour]) => [node, { name: nameOf(node), colour }]));
    const dots = records.flatMap(({ text, topic, extra: [x, y] }) => {
      const node = nodes.get(topic);
      return x === undefined ? [] : { x, y, text, node, group: groups.get(colouredAbove(node)) };
    });
    const framed = dots.filter((dot) => isUnder(dot.node, isLeaf(open) ? open.parent : open));
    return { dots, groups: [...groups.values()], framed: framed.length > 1 ? framed : dots };
  }

  function showMap() {
    const drawn = scene();
    const tell = (content) => render(content, byId("themes-pointed"));
    byId("themes-map").hidden = current.open === strays || !drawn.dots.length;
    if (byId("themes-map").hidden) return;
    const sample =
      drawn.dots.length < total - strays.size ? `, from a random sample of ${whole(drawn.dots.length)}` : "";
    say("themes-map-size", `A dot is a ${noun} that fits a theme${sample}.`);
    tell(html`<span class="faint">Point at a dot, or tap it, to read its text.</span>`);
    themeMap.show(byId("themes-map-frame"), drawn, `A map of the ${noun}s, coloured by theme`, ({ node, text }) =>
      tell(html`<small>${node && link(node)}</small>${text.slice(0, 140)}${text.length > 140 ? "…" : ""}`),
    );
  }

  function showTexts(open, state) {
    byId("themes-texts").hidden = open === root;
    if (open === root) return;
    const among = shuffled.map(([, record]) => record).filter((record) => isUnder(nodes.get(record.topic), open));
    const ofPart = `This file holds ${whole(among.length)} of them, and favours the clearest cases.`;
    const note = among.length < open.size ? ofPart : "In random order, so that each page is a fair sample.";
    const head = html`<h3>Its ${noun}s</h3><p class="note">${note}</p>`;
    showDocuments(byId("themes-texts"), state, { head, among });
  }

  function showNameField() {
    const { open } = current;
    byId("themes-edit").hidden = open === root || open === strays;
    if (byId("themes-edit").hidden) return;
    render(isLeaf(open) ? draft.nameField(open.id) : draft.branchNameField(open.id), byId("themes-name"));
    say("themes-name-problem", draft.problem());
  }

  /** The rows that are listed, with a column for each level down to theirs. */
  function rows() {
    const { open, listed } = current;
    const levels = nouns.slice(open.level, Math.max(...listed.map((node) => node.level)));
    const names = (node) => levels.map((_, at) => node.path.map(nameOf)[open.level + at] ?? "");
    return [
      [...levels, `${noun}s`, "of all"].map(capitalized),
      ...listed.map((node) => [...names(node), node.size, node.share]),
    ];
  }

  function chart() {
    const { open, colours } = current;
    const ranked = [...colours.keys()];
    const kindOfBars = nouns[ranked[0].level - 1];
    const rest = ranked.length > MOST_BARS + 1 ? ranked.splice(MOST_BARS) : [];
    const nInRest = rest.reduce((sum, node) => sum + node.size, 0);
    const bar = (name, { size, share }, other) => ({ name, size, other, figure: `${share} (${whole(size)})` });
    const bars = ranked.map((node) => bar(nameOf(node), node));
    if (rest.length)
      bars.push(bar(`${rest.length} smaller ${kindOfBars}s`, { size: nInRest, share: percent(nInRest, total) }, true));
    if (open === root && strays.size) bars.push(bar(strays.name, strays, true));
    const within = open === root ? count(total, noun) : `“${nameOf(open)}”`;
    const title = `${count(colours.size, kindOfBars)} in ${within}`;
    return { title, subtitle: `Percent and number of all ${count(total, noun)} in ${source}`, bars };
  }

  store.subscribe(() => {
    if (!byId("themes").matches(".current")) return;
    showNameField();
    if (byId("themes-map")) showMap();
  });
  slides.sources.themes = { rows, chart };
  offer("themes-map-png", () => savePng("map.png", themeMap.forSlide(scene())));
  offer("themes-map-svg", () => saveSvg("map.svg", themeMap.forSlide(scene())));
  // The map's names keep their size, so it is drawn for its width.
  if (byId("themes-map")) addEventListener("resize", () => byId("themes").matches(".current") && showMap());
  for (const id of ["themes-head", "themes-rows"]) byId(id).replaceChildren();

  router.view("themes", (state) => {
    const open = nodes.get(parseInt(state.get("node"))) ?? root;
    const below = [...nodes.values()].filter((node) => node !== open && node !== strays && isUnder(node, open));
    const level =
      ["all", ...below.map((node) => node.level)].find((each) => String(each) === state.get("level")) ?? open.level + 1;
    const colouredLevel = level === "all" ? open.level + 1 : level;
    const coloured = isLeaf(open)
      ? [open]
      : below.filter((node) => node.level === colouredLevel).sort((a, b) => b.size - a.size);
    const colours = new Map(coloured.map((node, rank) => [node, COLOURS[rank % COLOURS.length]]));
    current = { open, colours, listed: [...(level === "all" ? below : coloured), ...(open === root ? [strays] : [])] };

    byId("themes-of-all").hidden = open !== root;
    byId("themes-tree").hidden = isLeaf(open);
    say("themes-heading", capitalized(nouns[colouredLevel - 1] ?? ""));
    render(heading(open), byId("themes-head"));
    showNameField();
    render(levelLinks(open, below, level), byId("themes-levels"));
    render(tableRows(current, level === "all"), byId("themes-rows"));
    if (byId("themes-map")) showMap();
    if (byId("themes-texts")) showTexts(open, state);
  });
}
