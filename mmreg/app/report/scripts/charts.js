// Tells a chart's figures at the place that is pointed at or tapped, or that the arrow keys have reached.

(() => {
  const CHART = "svg[data-readings]";
  const STEPS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };
  const readingsOf = (chart) => JSON.parse(chart.dataset.readings); // [[x, text]], from left to right
  let shown = null;

  function hide() {
    shown?.chart.classList.remove("is-read");
    if (shown) render(nothing, shown.chart.nextElementSibling);
    shown = null;
  }

  function show(chart, wanted) {
    const readings = readingsOf(chart);
    const at = clamp(wanted, 0, readings.length - 1);
    const [x, text] = readings[at];
    hide();
    shown = { chart, at };
    chart.classList.add("is-read");
    chart.querySelector(".cursor").setAttribute("transform", `translate(${x})`);
    render(html`<span>${text}</span>`, chart.nextElementSibling);
  }

  function point({ target, clientX }) {
    const chart = target.closest(CHART);
    if (!chart) return shown?.chart === document.activeElement || hide();
    const { x } = new DOMPoint(clientX, 0).matrixTransform(chart.getScreenCTM().inverse());
    const distances = readingsOf(chart).map(([place]) => Math.abs(place - x));
    show(chart, distances.indexOf(Math.min(...distances)));
  }

  // The listeners are the document's, since a topic's page has copies of the charts.
  for (const chart of all(CHART)) chart.tabIndex = 0;
  document.addEventListener("pointermove", point);
  document.addEventListener("pointerdown", point);
  document.addEventListener("focusin", ({ target }) => {
    if (!target.matches(CHART)) hide();
    else if (shown?.chart !== target) show(target, 0);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") hide();
    if (!event.target.matches(CHART) || !(event.key in STEPS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    show(event.target, shown?.chart === event.target ? shown.at + STEPS[event.key] : 0);
  });
})();
