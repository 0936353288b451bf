// Pictures in the shape of a slide, and the buttons of the `for_slide` macro.

const slides = (() => {
  const FONT = "system-ui, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif";
  const INK = "#1c2430";
  const BLUE = "#5b8fd6";
  const GREY = "#a3afbf";
  const WIDTH = 1280;
  const HEIGHT = 720;
  const MARGIN = 48;
  const TOP = 128;
  const SMALLEST_TYPE = 14;
  const ruler = document.createElement("canvas").getContext("2d");

  /** A drawing that needs no style sheet, so that it looks the same in a file of its own. */
  const picture = (shapes, width = WIDTH, height = HEIGHT, label = nothing) =>
    html`<svg viewBox="0 0 ${width} ${height}" width=${width} height=${height} font-family=${FONT} fill=${INK}
      role="img" aria-label=${label}><rect width="100%" height="100%" fill="#fff"></rect>${shapes}</svg>`;

  function widthOf(text, size, weight = 400) {
    ruler.font = `${weight} ${size}px ${FONT}`;
    return ruler.measureText(text).width;
  }

  /** The text on one line of at most this width, without the control characters that an SVG file can't hold. */
  function fitted(text, width, size, weight) {
    const signs = [...text.replace(/[\p{Cc}\s]+/gu, " ").trim()].slice(0, 200);
    if (widthOf(signs.join(""), size, weight) <= width) return signs.join("");
    while (signs.length && widthOf(`${signs.join("")}…`, size, weight) > width) signs.pop();
    return `${signs.join("").replace(/[\s,]+$/, "")}…`;
  }

  /** The largest type, up to `size`, in which all the texts fit the width. Only at the smallest is one cut. */
  function sizeFor(texts, width, size, weight) {
    while (size > SMALLEST_TYPE && texts.some((text) => widthOf(text, size, weight) > width)) size--;
    return size;
  }

  function heading(text, y, largest, weight) {
    const width = WIDTH - 2 * MARGIN;
    const size = sizeFor([text], width, largest, weight);
    const line = fitted(text, width, size, weight);
    return svg`<text x=${MARGIN} y=${y} font-size=${size} font-weight=${weight}>${line}</text>`;
  }

  /** A bar is {name, size, figure}. It may have an interval from `low` to `high`, and be grey for being `other`. */
  function barChart({ title, subtitle, bars }) {
    const step = Math.min(64, (HEIGHT - TOP - 28) / bars.length);
    const names = bars.map((bar) => bar.name);
    const type = sizeFor(names, WIDTH / 2, Math.min(24, Math.round(step * 0.6)));
    const widest = (texts) => Math.max(...texts.map((text) => widthOf(text, type)));
    const left = MARGIN + Math.min(widest(names), WIDTH / 2) + 16;
    const room = WIDTH - MARGIN - left - widest(bars.map((bar) => bar.figure)) - 12;
    const scale = room / (Math.max(...bars.map((bar) => bar.high ?? bar.size)) || 1);
    const row = ({ name, size, figure, low, high, other }, at) =>
      svg`<g transform="translate(${left} ${TOP + (at + 0.5) * step})" font-size=${type}>
        <text x="-14" dy=".35em" text-anchor="end">${fitted(name, WIDTH / 2, type)}</text>
        <rect y=${-0.35 * step} width=${scale * size} height=${0.7 * step} rx="3" fill=${other ? GREY : BLUE} />
        ${high ? svg`<path d="M${scale * low} -6v12m0-6H${scale * high}m0-6v12" stroke=${INK} stroke-width="2" />` : ""}
        <text x=${scale * (high ?? size) + 10} dy=".35em" fill="#566170">${figure}</text>
      </g>`;
    return picture([heading(title, 68, 36, 600), heading(subtitle, 102, 20, 400), bars.map(row)], WIDTH, HEIGHT, title);
  }

  function rowsAfter(buttons) {
    const table = all("table").find((each) => buttons.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING);
    return [...table.rows].map((row) => [...row.cells].map((cell) => cell.innerText.replace(/\s+/g, " ").trim()));
  }

  /** By a file's stem, the functions `rows` and `chart` of a view whose script decides what is listed. */
  const sources = {};
  for (const buttons of all(".for-slide")) {
    const { stem, rows: fixedRows, chart: fixedChart } = JSON.parse(buttons.dataset.slide);
    const rows = () => sources[stem]?.rows() ?? fixedRows ?? rowsAfter(buttons);
    const chart = () => barChart(sources[stem]?.chart() ?? fixedChart);
    offer(`${stem}-copy`, () => copyTable(rows()));
    offer(`${stem}-csv`, () => saveCsv(`${stem}.csv`, rows()));
    offer(`${stem}-png`, () => savePng(`${stem}.png`, chart()));
    offer(`${stem}-svg`, () => saveSvg(`${stem}.svg`, chart()));
  }

  return { WIDTH, HEIGHT, picture, widthOf, fitted, sources };
})();
