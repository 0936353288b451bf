// Shows one view at a time. All of a view's state is in the address: #search?q=zipper&is.rating=1&page=2&at=31_40.
//
// router.view(id, draw)   has draw(state, id) fill in a view whenever it opens or its state changes
// router.set(changes)     changes the open view's state. A list gives several values, and null or "" gives none
// data-param="name"       on a control, keeps it in step with that part of the state. Using it goes back to page 1
// <a href="#...">         opens a view, as a step that Back returns from. addressOf() writes such an address
//
// The router itself keeps the reader's place, in `at`, `open` and `boxes`. A <details> is closed unless the address
// says otherwise, or it has the class "starts-open".

const router = (() => {
  const PAUSE = 150; // ms. Browsers refuse a flood of changes to the address.
  const title = document.title;
  const drawers = [];
  let id = "";
  let state = new URLSearchParams();
  let view = null;
  let timer = null;

  /** In a sandbox, the address may not change. The views work all the same. */
  function record(method) {
    try {
      history[method](null, "", addressOf(id, {}, state));
    } catch {}
  }

  function note(changes) {
    state = withChanges(state, changes);
    record("replaceState");
  }

  const landmarks = () => all("h2, h3, p, li, tr, figure, summary, article", view);
  const topOf = (element) => Math.round(element.getBoundingClientRect().top);

  /** The landmark nearest the window's top, and how far below that it is. Unlike pixels, this suits any width. */
  function scrollPlace() {
    const scrolling = landmarks().filter((each) => each.checkVisibility() && !each.closest(".sticky, #themes-map"));
    const nearest = scrolling.reduce((a, b) => (Math.abs(topOf(b)) < Math.abs(topOf(a)) ? b : a));
    return `${landmarks().indexOf(nearest)}_${topOf(nearest)}`;
  }

  function notePlace() {
    const sections = all("details", view);
    const areAsDrawn = sections.every((section) => section.open === section.matches(".starts-open"));
    const offsets = all(".scroll", view).map((box) => `${Math.round(box.scrollLeft)}_${Math.round(box.scrollTop)}`);
    clearTimeout(timer);
    note({
      open: areAsDrawn ? null : sections.map((section) => Number(section.open)).join(""),
      boxes: offsets.every((offset) => offset === "0_0") ? null : offsets.join("-"),
      at: scrollY ? scrollPlace() : null,
    });
  }

  function notePlaceSoon() {
    clearTimeout(timer);
    timer = setTimeout(notePlace, PAUSE);
  }

  function restorePlace() {
    const pair = (text) => (text ?? "0_0").split("_", 2).map(Number);
    all("details", view).forEach((section, at) => {
      section.open = state.has("open") ? state.get("open")[at] === "1" : section.matches(".starts-open");
    });
    all(".scroll", view).forEach((box, at) => box.scrollTo(...pair(state.get("boxes")?.split("-")[at])));
    const [at, top] = pair(state.get("at"));
    const landmark = state.has("at") && landmarks().find((each, position) => position >= at && each.checkVisibility());
    scrollTo(0, landmark ? scrollY + topOf(landmark) - top : 0);
  }

  function showControl(control) {
    const values = state.getAll(control.dataset.param);
    const value = values[0] ?? "";
    if (control.type === "checkbox") control.checked = values.includes(control.value);
    else if (control.type === "radio") control.checked = control.value === value;
    else if (control.value !== value) control.value = value;
  }

  function readControl({ target: { dataset, type, value } }) {
    if (!dataset.param) return;
    set({ [dataset.param]: type === "checkbox" ? toggled(state.getAll(dataset.param), value) : value, page: null });
  }

  function draw() {
    for (const drawer of drawers) if (drawer.id === view.id || drawer.id === "*") drawer.draw(state, id);
    all("[data-param]", view).forEach(showControl);
  }

  function set(changes) {
    note(changes);
    draw();
  }

  /** The view that an id names, or the part of one. */
  function targetOf(name) {
    const topic = name.match(/^topic-(\d+)$/)?.[1];
    if (topic) return byId(fittedNames.has(Number(topic)) ? "topic" : `${kind}s`);
    const element = byId(name);
    return element?.closest(".view:not(.without-script, #topic)") ? element : document.querySelector(".view");
  }

  /** Returns what should get the focus. */
  function show(address) {
    const [name, ...parameters] = address.slice(1).split("?");
    const target = targetOf(name);
    clearTimeout(timer);
    view = target.closest(".view");
    id = view.id === "topic" ? name : target.id;
    state = new URLSearchParams(parameters.join("?"));
    for (const each of all(".view")) each.classList.toggle("current", each === view);
    draw();
    restorePlace();
    if (target !== view && !state.has("at")) target.scrollIntoView();

    const tab = document.querySelector(`nav [href="#${view.id === "topic" ? `${kind}s` : view.id}"]`);
    const heading = view.querySelector("h2");
    for (const link of all("nav a")) link.ariaCurrent = link === tab ? "page" : null;
    document.title = `${(view.id === "topic" ? heading : (tab ?? heading)).textContent} · ${title}`;
    return target === view ? heading : target;
  }

  function go(address) {
    notePlace();
    const isNew = address !== location.hash;
    const target = show(address);
    record(isNew ? "pushState" : "replaceState");
    return target;
  }

  function followLink(event) {
    const address = event.target.closest("a[href^='#']")?.getAttribute("href");
    if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    focusOn(address === "#main" ? view.querySelector("h2") : go(address));
  }

  function start() {
    history.scrollRestoration = "manual";
    document.addEventListener("click", followLink);
    document.addEventListener("input", readControl);
    for (const event of ["scroll", "toggle"]) addEventListener(event, notePlaceSoon, { capture: true });
    addEventListener("popstate", () => focusOn(show(location.hash)));
    show(location.hash);
  }

  return { view: (id, draw) => drawers.push({ id, draw }), set, go, start };
})();
