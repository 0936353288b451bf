// Coding the random sample and saving it as to_check.csv, and copying the methods paragraph.

if (byId("methods")) onPress(byId("copy-methods"), () => say("methods-status", copy(byId("methods"))));

if (byId("check-sheet")) {
  const COLUMNS = ["id", "text", "codes", "key"];
  const sheet = byId("check-sheet");
  const { waiting, coded } = JSON.parse(sheet.dataset.rows);
  const boxes = all("[name='code']", sheet);
  const none = byId("check-none");
  /** By a text's key, its list of codes. An empty list says that none applies, and no entry that it isn't coded. */
  const answers = store.part("codes");
  let at = 0;

  /** As files.py writes a cell: an apostrophe keeps a spreadsheet from running it as a formula. */
  function cell(text) {
    const isFormula = /^'*(\s*[=+\-@]|[\t\r])/.test(text);
    const isNumber = /^\s*[+-]?(\d[\d.,]*|\.\d+)([eE][+-]?\d+)?\s*$/.test(text);
    return `"${isFormula && !isNumber ? "'" : ""}${text.replaceAll('"', '""')}"`;
  }

  function csv() {
    const given = answers.read();
    const written = ({ key }) => (given.has(key) ? given.get(key).join(";") || sheet.dataset.none : "");
    const rows = [...waiting.map((row) => ({ ...row, codes: written(row) })), ...coded];
    const lines = rows.map((row) => COLUMNS.map((name) => cell(row[name])).join(","));
    return [COLUMNS.join(","), ...lines, ""].join("\r\n");
  }

  function areDone() {
    const given = answers.read();
    return waiting.map(({ key }) => given.has(key));
  }

  function progress() {
    const isDone = areDone();
    const nDone = isDone.filter(Boolean).length;
    const nPassed = isDone.lastIndexOf(true) + 1 - nDone;
    const passed = nPassed ? ` You passed over ${nPassed}, starting with text ${isDone.indexOf(false) + 1}.` : "";
    return `${nDone} of ${waiting.length} coded.${passed}`;
  }

  function refresh() {
    const codes = answers.read().get(waiting[at].key);
    for (const box of boxes) box.checked = codes?.includes(box.value) ?? false;
    none.checked = codes?.length === 0;
    say("check-progress", progress());
    say("check-status", "");
    byId("check-file").value = csv();
  }

  router.view("check", (state) => {
    const asked = Number.parseInt(state.get("text")) - 1;
    at = waiting[asked] ? asked : Math.max(areDone().indexOf(false), 0);
    say("check-place", `Text ${at + 1} of ${waiting.length}`);
    say("check-text", waiting[at].text);
    setEnabled(byId("check-back"), at > 0);
    setEnabled(byId("check-next"), at < waiting.length - 1);
    refresh();
  });

  function move(step) {
    router.set({ text: at + 1 + step });
    byId("check-text").scrollIntoView({ block: "nearest" });
  }

  byId("check-codes").addEventListener("change", ({ target }) => {
    const ticked = target === none ? [] : boxes.filter((box) => box.checked).map((box) => box.value);
    const isCoded = ticked.length > 0 || (target === none && none.checked);
    const { key } = waiting[at];
    router.set({ text: at + 1 }); // or a reload would open the next uncoded text
    answers.change(`code text ${at + 1}`, (given) => (isCoded ? given.set(key, ticked) : given.delete(key)));
  });
  byId("check-codes").addEventListener("keydown", ({ key }) => key === "Enter" && byId("check-next").click());
  onPress(byId("check-back"), () => move(-1));
  onPress(byId("check-next"), () => move(1));

  // Without the byte order mark, Excel wouldn't read the file as UTF-8.
  onPress(byId("save-check"), () => say("check-status", download(sheet.dataset.file, `\ufeff${csv()}`, "text/csv")));
  onPress(byId("copy-check"), () => say("check-status", copy(byId("check-file"))));
  store.subscribe(refresh);
}
