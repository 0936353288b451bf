// Starts the page, once every view's script has told the router and the store of itself.

// Older browsers don't print what a closed <details> holds, whatever the style sheet says.
addEventListener("beforeprint", () => {
  const closed = all("details:not([open])");
  for (const section of closed) section.open = true;
  addEventListener("afterprint", () => closed.forEach((section) => (section.open = false)), { once: true });
});

// Only now, so that if an earlier script fails, the page is left as it is without one.
document.documentElement.classList.add("scripted");
store.start();
router.start();
