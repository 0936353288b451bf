// The view in which topics are named and picked, and the edit file is saved.

if (byId("edits")) {
  const rows = topicNumbers.map((topic) => {
    const row = fromTemplate("edit-row");
    const [pick, name] = all("input", row);
    const keep = row.querySelector("button");
    const words = data.topics[topic].distinctive.slice(0, 8).map(([word]) => word);
    pick.ariaLabel = `Pick topic ${topic}`;
    pick.after(String(topic));
    name.ariaLabel = `Name of topic ${topic}`;
    row.querySelector("bdi").textContent = words.join(", ");
    name.addEventListener("input", () => draft.rename(topic, name.value));
    pick.addEventListener("keyup", ({ key }) => key === "Enter" && byId("merge-picked").focus());
    onPress(keep, () => {
      draft.keep(topic);
      name.focus();
    });
    byId("edit-list").append(row);
    return { topic, pick, name, keep, status: row.querySelector(".flag") };
  });

  store.subscribe(() => {
    for (const { topic, name, keep, status } of rows) {
      draft.showIn(topic, name, keep);
      status.textContent = draft.status(topic);
      status.parentElement.hidden = keep.hidden;
    }
    const file = draft.yaml();
    const problem = draft.problem();
    byId("edit-file").value = file;
    byId("edit-problem").hidden = !problem;
    say("edit-problem", problem);
    say("edit-status", "");
    say("save-status", "");
    for (const id of ["save-edits", "copy-edits"]) setEnabled(byId(id), Boolean(file) && !problem);
    setEnabled(byId("clear-edits"), Boolean(file));
    document.querySelector("nav [href='#edits']").textContent = file ? `Edits (${draft.size()})` : "Edits";
  });

  function editPicked(fewest, edit, verb) {
    const picked = rows.filter(({ pick }) => pick.checked).map(({ topic }) => topic);
    if (picked.length < fewest) return say("edit-status", `First tick at least ${count(fewest, "topic")}.`);
    edit(picked);
    for (const { pick } of rows) pick.checked = false;
    say("edit-status", draft.problem() || `${count(picked.length, "topic")} will be ${verb}.`);
  }

  onPress(byId("merge-picked"), () => editPicked(2, draft.merge, "merged"));
  onPress(byId("drop-picked"), () => editPicked(1, draft.drop, "dropped"));
  onPress(byId("clear-edits"), draft.clear);
  onPress(byId("save-edits"), () => say("save-status", download("edits.yaml", draft.yaml(), "application/yaml")));
  onPress(byId("copy-edits"), () => say("save-status", copy(byId("edit-file"))));
}
