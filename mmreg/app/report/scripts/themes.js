// The tree of themes, one node at a time: #themes?node=120&level=3&page=2.
// `node` is the open one, or -1 for the documents that fit none. `level` is the one listed, or "all".

if (byId("themes-body")) {
  const COLOURS = `#2563b8 #f0a03c #2e9e6b #d6455d #8558c4 #4fc0dd #8c5a3c #f095c4 #a7c93f #17374f
      #e3c520 #0f7b7b #b8338f #7fa6f0 #d9601a #6b7a1e #b9a0e8 #74d3ae #8a1f2f #c9a27a`.split(/\s+/);
  const GREY = "#a3afbf";
  const PER_PAGE = 10;
  const MOST_BARS = 15;
  const LONGEST_TEXT = 400;
  const { noun, source } = byId("themes-body").dataset;
  const nouns = byId("themes-body").dataset.nouns.split(" ");
  const total = Number(byId("themes-body").dataset.total);
  const titleOfAll = byId("themes-title").textContent;

  const root = { id: null, level: 0, size: total, parent: null };
  const nodes = new Map();
  for (const row of all("#themes-tree tbody tr")) {
    const { node, parent, level, size } = row.dataset;
    const above = parent ? nodes.get(Number(parent)) : root;
    nodes.set(Number(node), { id: Number(node), level: Number(level), size: Number(size), parent: above, row });
  }
  const strays = nodes.get(-1);
  // The same order at every visit, so that an address keeps its page.
  const shuffled = data.documents
    .map((record, at) => [(at * 0.6180339887) % 1, record])
    .sort((a, b) => a[0] - b[0])
    .map(([, record]) => record);
  let current = null; // {open, listed, colours, scene, page}

  /** Rounded as Python rounded the table's rows: 6.25 goes to the even 6.2, where toFixed gives 6.3. */
  function percent(part, whole = total) {
    const exact = 100 * (part / (whole || 1));
    return `${(exact % 1 === 0.25 ? exact - 0.05 : exact).toFixed(1)}%`;
  }
  const nameOf = (node) => node.row.querySelector("bdi").textContent;
  const nameIn = (node) => node.row.querySelector("bdi").cloneNode(true);
  const pathOf = (node) => (node && node !== root ? [...pathOf(node.parent), node] : []);
  const isUnder = (node, open) => open === root || pathOf(node).includes(open);
  const isLeaf = (node) => node === strays || node.level === nouns.length;
  const nodeOf = (record) => nodes.get(record.at(-1)[0]);
  const under = (open) =>
    [...nodes.values()].filter((node) => node.level > open.level && node !== strays && isUnder(node, open));
  const shortened = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

  const link = (node, more, ...children) =>
    el("a", { href: addressOf("themes", { node: node.id, ...more }) }, ...children);

  const nChildren = new Map();
  for (const { parent } of nodes.values()) nChildren.set(parent, (nChildren.get(parent) ?? 0) + 1);
  for (const node of nodes.values()) {
    const name = node.row.querySelector("b");
    name.append(link(node, {}, name.firstChild));
    const parts = nChildren.get(node) > 1 ? `${count(nChildren.get(node), nouns[node.level])} ` : "";
    if (parts) node.row.querySelector("small").prepend(el("span", { class: "parts" }, parts));
  }

  function showHeading(open) {
    const above = pathOf(open)
      .slice(0, -1)
      .flatMap((node) => [" › ", link(node, {}, nameIn(node))]);
    byId("themes-path").replaceChildren(link(root, {}, "All themes"), ...above);
    byId("themes-title").replaceChildren(open === root ? titleOfAll : nameIn(open));
    byId("themes-of-all").hidden = open !== root;
    byId("themes-path").hidden = byId("themes-of-node").hidden = open === root;
    if (open === root) return;
    const ofParent =
      open.parent === root ? "" : ` and ${percent(open.size, open.parent.size)} of its ${nouns[open.level - 2]}`;
    const isTopic = isLeaf(open) && open !== strays;
    byId("themes-of-node").replaceChildren(
      el("b", {}, count(open.size, noun)),
      `, which is ${percent(open.size)} of all${ofParent}. `,
      isTopic ? el("a", { class: "see", href: `#topic-${open.id}` }, "Its words and figures") : "",
    );
  }

  /** The rows under `open` that belong to this level, each with its colour. */
  function showRows(open, level) {
    const below = under(open);
    const coloured = below.filter((node) => node.level === (level === "all" ? open.level + 1 : level));
    coloured.sort((a, b) => b.size - a.size);
    const colours = new Map(coloured.map((node, rank) => [node, COLOURS[rank % COLOURS.length]]));
    const listed = [...(level === "all" ? below : coloured), ...(open === root ? [strays] : [])];
    const largest = Math.max(1, ...listed.map((node) => node.size));
    for (const node of listed) {
      const { style } = node.row;
      style.setProperty(
        "--key",
        pathOf(node)
          .map((each) => colours.get(each))
          .find(Boolean) ?? GREY,
      );
      style.setProperty("--indent", level === "all" ? node.level - open.level - 1 : 0);
      node.row.querySelector(".meter").style.setProperty("--end", `${(100 * node.size) / largest}%`);
    }
    // The other rows stay in the page, where an edit finds the names that it changes.
    for (const node of nodes.values()) node.row.hidden = true;
    for (const { row } of listed) row.hidden = false;
    document.querySelector("#themes-tree tbody").append(...listed.map(({ row }) => row));
    byId("themes-tree").hidden = isLeaf(open);
    byId("themes-heading").textContent = capitalized(nouns[coloured[0]?.level - 1] ?? "");
    return { listed, colours };
  }

  const capitalized = (word) => word.charAt(0).toUpperCase() + word.slice(1);

  function showLevels(open, level) {
    const below = under(open);
    const levels = [...new Set(below.map((node) => node.level))];
    const labelOf = (each) => count(below.filter((node) => node.level === each).length, nouns[each - 1]);
    const links = [...levels, "all"].map((each) => {
      const choice = link(open, { level: each }, each === "all" ? "Whole tree" : labelOf(each));
      choice.ariaCurrent = each === level ? "true" : null;
      return choice;
    });
    byId("themes-levels").replaceChildren(...links);
    byId("themes-levels").hidden = levels.length < 2;
  }

  function sceneOf(open, colours) {
    const named = isLeaf(open) ? [[open, COLOURS[0]]] : [...colours];
    const groups = new Map(named.map(([node, colour]) => [node, { name: nameOf(node), colour }]));
    const dots = data.documents
      .filter((record) => record.at(-1).length > 1)
      .map((record) => {
        const [, x, y] = record.at(-1);
        return {
          x,
          y,
          record,
          group: pathOf(nodeOf(record))
            .map((node) => groups.get(node))
            .find(Boolean),
        };
      });
    const inView = isLeaf(open) ? open.parent : open;
    return { dots, groups: [...groups.values()], framed: dots.filter(({ record }) => isUnder(nodeOf(record), inView)) };
  }

  function showMap() {
    const { open, scene } = current;
    byId("themes-map").hidden = open === strays || !scene.dots.length;
    if (byId("themes-map").hidden) return;
    const isSample = scene.dots.length < total - strays.size;
    const sample = isSample ? `, from a random sample of ${scene.dots.length.toLocaleString("en")}` : "";
    byId("themes-map-size").textContent = `A dot is a ${noun} that fits a theme${sample}.`;
    byId("themes-pointed").replaceChildren(
      el("span", { class: "faint" }, "Point at a dot, or tap it, to read its text."),
    );
    themeMap.show(byId("themes-map-frame"), scene, `A map of the ${noun}s, coloured by theme`, ({ record }) => {
      const node = nodeOf(record);
      const theme = node ? el("small", {}, link(node, {}, nameIn(node))) : "";
      byId("themes-pointed").replaceChildren(theme, shortened(record[1], 140));
    });
  }

  function textItem(record, open) {
    const [id, text] = record;
    const node = nodeOf(record);
    const body = el("p", { dir: "auto" }, text.trim() ? shortened(text, LONGEST_TEXT) : el("i", {}, "(blank)"));
    const whole =
      text.length > LONGEST_TEXT ? [" · ", el("a", { href: addressOf("search", { q: id }) }, "Read it all")] : [];
    const topic = node === open ? [] : [" · ", nameIn(node)];
    return el("li", {}, body, el("small", {}, `${capitalized(noun)} `, userText(id), topic, whole));
  }

  function showTexts(open, wantedPage) {
    const place = byId("themes-texts");
    place.hidden = open === root;
    if (place.hidden) return;
    const held = shuffled.filter((record) => isUnder(nodeOf(record), open));
    const nPages = Math.max(1, Math.ceil(held.length / PER_PAGE));
    const page = Math.min(Math.max(1, Math.floor(wantedPage) || 1), nPages);
    const shown = held.slice((page - 1) * PER_PAGE, page * PER_PAGE);
    const isPart = held.length < open.size;
    const ofPart = `This file holds ${held.length.toLocaleString("en")} of them, and favours the clearest cases.`;
    place.querySelector(".note").textContent = isPart ? ofPart : "In random order, so that each page is a fair sample.";
    place.querySelector("ul").replaceChildren(...shown.map((record) => textItem(record, open)));
    place.querySelector(".pages").hidden = nPages < 2;
    say("themes-page", `Page ${page} of ${nPages.toLocaleString("en")}`);
    setEnabled(byId("themes-previous"), page > 1);
    setEnabled(byId("themes-next"), page < nPages);
    current.page = page;
  }

  /** The rows that are listed, with a column for each level down to theirs. */
  function table() {
    const { open, listed } = current;
    const deepest = Math.max(...listed.map((node) => node.level));
    const cells = (node) => {
      const names = nouns.slice(0, deepest).map((_, at) => (pathOf(node)[at] ? nameOf(pathOf(node)[at]) : ""));
      return [...names.slice(open.level), node.size, percent(node.size)];
    };
    const headings = [...nouns.slice(open.level, deepest), `${noun}s`, "of all"].map(capitalized);
    return [headings, ...listed.map(cells)];
  }

  function chart() {
    const { open, colours } = current;
    const ranked = [...colours.keys()];
    const kindOfBars = nouns[ranked[0].level - 1];
    const rest = ranked.length > MOST_BARS + 1 ? ranked.splice(MOST_BARS) : [];
    const bar = (name, size, colour) => ({
      name,
      size,
      colour,
      figure: `${percent(size)} (${size.toLocaleString("en")})`,
    });
    const bars = ranked.map((node) => bar(nameOf(node), node.size, COLOURS[0]));
    if (rest.length)
      bars.push(
        bar(
          `${rest.length} smaller ${kindOfBars}s`,
          rest.reduce((sum, node) => sum + node.size, 0),
          GREY,
        ),
      );
    if (open === root && strays.size) bars.push(bar(nameOf(strays), strays.size, GREY));
    const within = open === root ? count(total, noun) : `“${nameOf(open)}”`;
    const subtitle = `Percent and number of all ${count(total, noun)} in ${source}`;
    return slides.barChart(`${count(colours.size, kindOfBars)} in ${within}`, subtitle, bars);
  }

  const exports = {
    "themes-copy": () => slides.copyTable(table()),
    "themes-csv": () => slides.saveCsv(table(), "themes"),
    "themes-png": () => slides.savePng(chart(), "themes"),
    "themes-svg": () => slides.saveSvg(chart(), "themes"),
    "themes-map-png": () => slides.savePng(themeMap.forSlide(current.scene), "map"),
    "themes-map-svg": () => slides.saveSvg(themeMap.forSlide(current.scene), "map"),
  };
  for (const [id, take] of Object.entries(exports)) {
    if (byId(id)) onPress(byId(id), async () => say("themes-status", await take()));
  }
  if (byId("themes-map")) {
    // The map's names keep their size, so it is drawn for its width, which is 0 while the view is hidden.
    let drawnAt = 0;
    new ResizeObserver(([{ contentRect }]) => {
      if (current && contentRect.width && contentRect.width !== drawnAt) requestAnimationFrame(showMap);
      drawnAt = contentRect.width;
    }).observe(byId("themes-map-frame"));
  }

  function turn(step) {
    router.set({ page: current.page + step });
    goTo(byId("themes-texts"));
  }

  if (byId("themes-texts")) {
    onPress(byId("themes-previous"), () => turn(-1));
    onPress(byId("themes-next"), () => turn(1));
  }

  router.view("themes", (parameters) => {
    const open = nodes.get(Number(parameters.get("node") || NaN)) ?? root;
    const wanted = parameters.get("level");
    const levels = ["all", ...nouns.map((_, at) => at + 1).slice(open.level)];
    const level = levels.find((each) => String(each) === wanted) ?? open.level + 1;
    showHeading(open);
    showLevels(open, level);
    const { listed, colours } = showRows(open, level);
    current = { open, listed, colours, scene: sceneOf(open, colours) };
    say("themes-status", "");
    if (byId("themes-map")) showMap();
    if (byId("themes-texts")) showTexts(open, Number(parameters.get("page")));
  });
}
