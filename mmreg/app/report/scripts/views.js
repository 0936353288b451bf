// Shows one view at a time, by the address after the #: #shares, #topic-3 or #search?q=zipper.

(() => {
  const title = document.title;
  let shown = null;

  /** Returns the element that the address names, or the view's heading. */
  function show(address) {
    const [id, parameters] = address.slice(1).split("?");
    const query = new URLSearchParams(parameters).get("q")?.trim() ?? "";
    const topic = Number(id.match(/^topic-(\d+)$/)?.[1]);
    const target = fittedNames.has(topic) ? byId("topic") : byId(topic >= 0 ? `${kind}s` : id);
    const isViewable = target?.closest(".view:not(.without-script)") && (topic >= 0 || !target.closest("#topic"));
    const view = isViewable ? target.closest(".view") : byId("findings");

    if (view.id === "topic") showTopic(topic, query);
    if (view.id === "search") showSearch(query);
    if (document.activeElement !== byId("query")) byId("query").value = view.id === "search" ? query : "";
    for (const each of all(".view")) each.classList.toggle("current", each === view);
    const tab = document.querySelector(`nav [href="#${view.id === "topic" ? `${kind}s` : view.id}"]`);
    for (const link of all("nav a")) link.ariaCurrent = link === tab ? "page" : null;
    document.title = `${view.id === "topic" ? shownNames.get(topic) : tab.textContent} · ${title}`;
    shown = address;
    return isViewable && target !== view ? target : view.querySelector("h2");
  }

  /** In a sandbox, such as MLflow's, the address may not change. The views work all the same. */
  function record(address, method) {
    try {
      history[method](null, "", address);
    } catch {}
  }

  document.addEventListener("click", (event) => {
    const address = event.target.closest("a[href^='#']")?.getAttribute("href");
    if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (address === "#main") return focusOn(document.querySelector(".current h2"));
    if (address !== shown) record(address, "pushState");
    document.activeElement.blur();
    const target = show(address);
    focusOn(target);
    if (address === `#${target.id}`) target.scrollIntoView();
    else scrollTo(0, 0);
  });

  function search() {
    const address = withQuery("#search", byId("query").value.trim());
    record(address, byId("search").matches(".current") ? "replaceState" : "pushState");
    return show(address);
  }

  byId("query").addEventListener("input", search);
  byId("query").addEventListener(
    "keydown",
    ({ key, isComposing }) => key === "Enter" && !isComposing && focusOn(search()),
  );
  addEventListener("popstate", () => {
    document.activeElement.blur();
    focusOn(show(location.hash));
  });

  // Older browsers don't print what a closed <details> holds, whatever the style sheet says.
  addEventListener("beforeprint", () => {
    const closed = all("details:not([open])");
    closed.forEach((details) => (details.open = true));
    addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
  });

  show(location.hash);
  // Last, so that if any of this fails, the page is left as it is without a script.
  document.documentElement.classList.add("scripted");
})();
