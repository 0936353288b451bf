// Takes a table or a picture out of the page: to the clipboard, or as a CSV, SVG or PNG file.
// Each way returns what to tell the reader.

const slides = (() => {
  const FONT = "system-ui, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif";
  const PNG_WIDTH = 2560;
  const ruler = document.createElement("canvas").getContext("2d");

  function shape(tag, attributes = {}, ...children) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children.flat());
    return element;
  }

  /** A drawing that needs no style sheet, so that it looks the same in a file of its own. */
  function picture(width, height, ...children) {
    const attributes = { viewBox: `0 0 ${width} ${height}`, width, height, "font-family": FONT, fill: "#1c2430" };
    return shape("svg", attributes, shape("rect", { width, height, fill: "#fff" }), ...children);
  }

  function widthOf(text, size, weight = 400) {
    ruler.font = `${weight} ${size}px ${FONT}`;
    return ruler.measureText(text).width;
  }

  /** The text on one line of at most this width, without the control characters that an SVG file can't hold. */
  function fitted(text, width, size, weight = 400) {
    const signs = [...text.replace(/[\p{Cc}\s]+/gu, " ").trim()].slice(0, 200);
    if (widthOf(signs.join(""), size, weight) <= width) return signs.join("");
    while (signs.length && widthOf(`${signs.join("")}…`, size, weight) > width) signs.pop();
    return `${signs.join("").replace(/[\s,]+$/, "")}…`;
  }

  /** A slide with a bar for each of {name, size, figure, colour}. */
  function barChart(title, subtitle, bars) {
    const [WIDTH, HEIGHT, MARGIN, TOP] = [1280, 720, 48, 128];
    const step = Math.min(64, (HEIGHT - TOP - 28) / bars.length);
    const size = Math.min(24, Math.round(step * 0.6));
    const names = bars.map(({ name }) => fitted(name, 520, size));
    const left = MARGIN + Math.max(...names.map((name) => widthOf(name, size))) + 16;
    const room = WIDTH - MARGIN - left - Math.max(...bars.map(({ figure }) => widthOf(figure, size))) - 12;
    const largest = Math.max(1, ...bars.map((bar) => bar.size));
    const rows = bars.map((bar, at) => {
      const width = (room * bar.size) / largest;
      return shape(
        "g",
        { transform: `translate(${left} ${TOP + (at + 0.5) * step})`, "font-size": size },
        shape("text", { x: -14, y: 0.35 * size, "text-anchor": "end" }, names[at]),
        shape("rect", { y: -0.35 * step, width, height: 0.7 * step, rx: 3, fill: bar.colour }),
        shape("text", { x: width + 10, y: 0.35 * size, fill: "#566170" }, bar.figure),
      );
    });
    const line = WIDTH - 2 * MARGIN;
    return picture(
      WIDTH,
      HEIGHT,
      shape("text", { x: MARGIN, y: 68, "font-size": 36, "font-weight": 600 }, fitted(title, line, 36, 600)),
      shape("text", { x: MARGIN, y: 102, "font-size": 20, fill: "#566170" }, fitted(subtitle, line, 20)),
      rows,
    );
  }

  const sourceOf = (svg) => new XMLSerializer().serializeToString(svg);
  const saveSvg = (svg, stem) => download(`${stem}.svg`, sourceOf(svg), "image/svg+xml");

  async function savePng(svg, stem) {
    const image = el("img", { src: `data:image/svg+xml,${encodeURIComponent(sourceOf(svg))}` });
    await image.decode();
    const { width, height } = svg.viewBox.baseVal;
    const canvas = el("canvas", { width: PNG_WIDTH, height: Math.round((PNG_WIDTH * height) / width) });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return download(`${stem}.png`, await new Promise((resolve) => canvas.toBlob(resolve)), "image/png");
  }

  /** A spreadsheet would run a cell that starts like a formula. */
  const inert = (cell) =>
    String(cell)
      .replace(/\s+/g, " ")
      .replace(/^(?=\s*[=+\-@])/, "'");
  const quoted = (cell) => (/[",;]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const joined = (rows, mark) => rows.map((row) => `${row.map(inert).map(quoted).join(mark)}\r\n`).join("");

  // The byte order mark tells Excel that the file is in UTF-8.
  const saveCsv = (rows, stem) => download(`${stem}.csv`, `\ufeff${joined(rows, ",")}`, "text/csv");

  /** As a table for slides and documents, and as text for whatever takes no table. The first row is the headings. */
  function copyTable(rows) {
    const line = (row, at) => el("tr", {}, ...row.map((cell) => el(at ? "td" : "th", {}, inert(cell))));
    const fill = (event) => {
      event.clipboardData.setData("text/html", el("table", {}, rows.map(line)).outerHTML);
      event.clipboardData.setData("text/plain", joined(rows, "\t"));
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    // Unlike navigator.clipboard, this works in a sandbox and over plain HTTP.
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    return isCopied ? "Copied. Paste it into a slide or a sheet." : "This browser forbids copying. Press CSV instead.";
  }

  return { shape, picture, widthOf, fitted, barChart, saveSvg, savePng, saveCsv, copyTable };
})();
