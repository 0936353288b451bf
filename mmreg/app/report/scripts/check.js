// Coding the random sample and saving it as to_check.csv, and copying the methods paragraph.

offer("copy-methods", () => copy(byId("methods").value));

if (byId("check-sheet")) {
  const sheet = byId("check-sheet").dataset;
  const { waiting, coded } = JSON.parse(sheet.rows);
  const columns = Object.keys(waiting[0]);
  const boxes = all("#check-codes [name='code']");
  const none = byId("check-none");
  /** An action is [a text's key, its codes]. An empty list says that none applies, and null that it isn't coded. */
  const answers = store.part("codes");
  let given = []; // the codes of each waiting text
  let at = 0;

  function rows() {
    const written = waiting.map((row, at) => ({ ...row, codes: given[at] ? given[at].join(";") || sheet.none : "" }));
    return [columns, ...[...written, ...coded].map((row) => columns.map((name) => row[name]))];
  }

  function refresh() {
    const byKey = new Map(answers.actions());
    given = waiting.map(({ key }) => byKey.get(key) ?? null);
    const nDone = given.filter(Boolean).length;
    const nPassed = given.findLastIndex(Boolean) + 1 - nDone;
    const passed = nPassed ? ` You passed over ${nPassed}, starting with text ${given.indexOf(null) + 1}.` : "";
    say("check-progress", `${nDone} of ${waiting.length} coded.${passed}`);
    for (const box of boxes) box.checked = given[at]?.includes(box.value);
    none.checked = given[at]?.length === 0;
    byId("check-file").value = delimited(rows());
  }

  store.subscribe(refresh);
  router.view("check", (state) => {
    const asked = parseInt(state.get("text")) - 1;
    at = waiting[asked] ? asked : Math.max(given.indexOf(null), 0);
    say("check-place", `Text ${at + 1} of ${waiting.length}`);
    say("check-text", waiting[at].text);
    byId("check-back").ariaDisabled = at === 0;
    byId("check-next").ariaDisabled = at === waiting.length - 1;
    refresh();
  });

  function move(step) {
    router.set({ text: at + 1 + step });
    byId("check-text").scrollIntoView({ block: "nearest" });
  }

  byId("check-codes").addEventListener("change", ({ target }) => {
    const ticked = target === none ? [] : boxes.filter((box) => box.checked).map((box) => box.value);
    const isCoded = ticked.length > 0 || (target === none && none.checked);
    router.set({ text: at + 1 }); // or a reload would open the next uncoded text
    answers.add(`code text ${at + 1}`, [waiting[at].key, isCoded ? ticked : null]);
  });
  byId("check-codes").addEventListener("keydown", ({ key }) => key === "Enter" && byId("check-next").click());
  onPress("check-back", () => move(-1));
  onPress("check-next", () => move(1));
  offer("save-check", () => saveCsv(sheet.file, rows()));
  offer("copy-check", () => copy(delimited(rows())));
}
