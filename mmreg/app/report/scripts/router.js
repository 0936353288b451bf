// Shows one view at a time. All of a view's state is in the address: #search?q=zipper&is.rating=1&page=2&y=640.
//
// router.view(id, draw)   has draw(state, id) fill in a view whenever it opens or its state changes
// router.set(changes)     changes the open view's state. A list gives several values, and null or "" gives none
// data-param="name"       on a control, keeps it in step with that part of the state. Using it goes back to page 1
// <a href="#...">         opens a view, as a step that Back returns from. addressOf() writes such an address
//
// The router itself keeps the reader's place, in `y`, `open` and `boxes`.

const router = (() => {
  const PAUSE = 150; // ms. Browsers refuse a flood of changes to the address.
  const title = document.title;
  const drawers = [];
  const wasOpen = new WeakMap();
  let id = "";
  let state = new URLSearchParams();
  let view = null;
  let timer = null;

  /** In a sandbox, the address may not change. The views work all the same. */
  function record(method) {
    try {
      history[method](null, "", state.size ? `#${id}?${state}` : `#${id}`);
    } catch {}
  }

  function note(changes) {
    state = withChanges(state, changes);
    record("replaceState");
  }

  function notePlace() {
    const sections = all("details", view);
    const areAsDrawn = sections.every((section) => section.open === wasOpen.get(section));
    const offsets = all(".scroll", view).map((box) => `${Math.round(box.scrollLeft)}_${Math.round(box.scrollTop)}`);
    clearTimeout(timer);
    note({
      open: areAsDrawn ? null : sections.map((section) => Number(section.open)).join(""),
      boxes: offsets.every((offset) => offset === "0_0") ? null : offsets.join("-"),
      y: Math.round(scrollY) || null,
    });
  }

  function notePlaceSoon() {
    clearTimeout(timer);
    timer = setTimeout(notePlace, PAUSE);
  }

  function restorePlace() {
    all("details", view).forEach((section, at) => {
      section.open = state.has("open") ? state.get("open")[at] === "1" : wasOpen.get(section);
    });
    const offsets = state.get("boxes")?.split("-") ?? [];
    all(".scroll", view).forEach((box, at) => box.scrollTo(...(offsets[at] ?? "0_0").split("_", 2).map(Number)));
    scrollTo(0, Number(state.get("y")));
  }

  function showControl(control) {
    const values = state.getAll(control.dataset.param);
    const value = values[0] ?? "";
    if (control.type === "checkbox") control.checked = values.includes(control.value);
    else if (control.type === "radio") control.checked = control.value === value;
    else if (control.value !== value) control.value = value;
  }

  function readControl(control) {
    const name = control.dataset.param;
    if (control.type !== "checkbox") return control.value;
    const others = state.getAll(name).filter((value) => value !== control.value);
    return control.checked ? [...others, control.value] : others;
  }

  function draw() {
    for (const drawer of drawers) if (drawer.id === view.id || drawer.id === "*") drawer.draw(state, id);
    all("[data-param]", view).forEach(showControl);
    for (const section of all("details", view)) if (!wasOpen.has(section)) wasOpen.set(section, section.open);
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
    if (target !== view && !state.has("y")) target.scrollIntoView();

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
    document.addEventListener("input", ({ target }) => {
      if (target.dataset.param) set({ [target.dataset.param]: readControl(target), page: null });
    });
    for (const event of ["scroll", "toggle"]) addEventListener(event, notePlaceSoon, { capture: true });
    addEventListener("popstate", () => focusOn(show(location.hash)));
    show(location.hash);
  }

  return { view: (id, draw) => drawers.push({ id, draw }), set, note, go, draw, start };
})();
