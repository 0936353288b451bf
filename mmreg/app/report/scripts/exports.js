// Takes work, tables and pictures to the clipboard, or saves them. Each way returns what to tell the reader.

/** Has a button run `take`, and shows what that returns in the status beside it, until something else happens. */
function offer(id, take) {
  onPress(id, async () => {
    const outcome = await take();
    const status = byId(id).parentElement.querySelector("[role=status]");
    status.textContent = outcome;
    status.classList.add("outcome");
  });
}

const clearOutcomes = () => all(".outcome").forEach((status) => status.replaceChildren());
router.view("*", clearOutcomes);
store.subscribe(clearOutcomes);

/** A frame may forbid a download without telling the page. */
function download(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  if (window.self === window.top) return `Sent to your downloads as ${name}.`;
  return "If nothing was saved, this viewer forbids it. Press Copy, or download report.html and open the file.";
}

/** Unlike navigator.clipboard, this works in a sandbox and over plain HTTP. */
function copy(text, markup = null) {
  function fill(event) {
    event.clipboardData.setData("text/plain", text);
    if (markup) event.clipboardData.setData("text/html", markup);
    event.preventDefault();
  }
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return isCopied ? "Copied." : "This browser forbids copying. Select the text, or save the file.";
}

/** A template as markup, without the comments by which lit-html keeps its place. */
function sourceOf(template) {
  const holder = document.createElement("div");
  render(template, holder);
  return new XMLSerializer().serializeToString(holder.firstElementChild).replace(/<!--.*?-->/g, "");
}

/** As files.py writes a cell: an apostrophe keeps a spreadsheet from running it as a formula. */
function inert(cell) {
  const isFormula = /^'*(\s*[=+\-@]|[\t\r])/.test(cell);
  const isNumber = /^\s*[+-]?(\d[\d.,]*|\.\d+)([eE][+-]?\d+)?\s*$/.test(cell);
  return isFormula && !isNumber ? `'${cell}` : String(cell);
}

function delimited(rows, mark = ",") {
  const quoted = (cell) => (/[",;\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return rows.map((row) => `${row.map(inert).map(quoted).join(mark)}\r\n`).join("");
}

// The byte order mark tells Excel that the file is in UTF-8.
const saveCsv = (name, rows) => download(name, `\ufeff${delimited(rows)}`, "text/csv");

/** As a table for slides and documents, and as text for whatever takes no table. */
function copyTable([headings, ...rows]) {
  const head = html`<tr>${headings.map((cell) => html`<th>${inert(cell)}</th>`)}</tr>`;
  const line = (row) => html`<tr>${row.map((cell) => html`<td>${inert(cell)}</td>`)}</tr>`;
  return copy(
    delimited([headings, ...rows], "\t"),
    sourceOf(html`<table><tbody>${head}${rows.map(line)}</tbody></table>`),
  );
}

const saveSvg = (name, picture) => download(name, sourceOf(picture), "image/svg+xml");

async function savePng(name, picture) {
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(sourceOf(picture))}` });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return download(name, await new Promise((resolve) => canvas.toBlob(resolve)), "image/png");
}
