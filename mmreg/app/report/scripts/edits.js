// The view in which topics are named and picked, and the edit file is saved.

if (byId("edits")) {
  const say = (id, message) => (byId(id).textContent = message);

  const rows = topicNumbers.map((topic) => {
    const pick = el("input", { type: "checkbox", "aria-label": `Pick topic ${topic}` });
    const name = el("input", {
      "aria-label": `Name of topic ${topic}`,
      placeholder: fittedNames.get(topic),
      dir: "auto",
      maxlength: 200,
      autocomplete: "off",
    });
    const words = el(
      "small",
      {},
      userText(
        data.topics[topic].distinctive
          .slice(0, 8)
          .map(([word]) => word)
          .join(", "),
      ),
    );
    const undo = el("button", { type: "button", "aria-label": `Undo for topic ${topic}` }, "Undo");
    const status = el("p", {}, el("span", { class: "flag" }), " ", undo);
    name.addEventListener("input", () => draft.rename(topic, name.value));
    pick.addEventListener("keyup", ({ key }) => key === "Enter" && byId("merge-picked").focus());
    onPress(undo, () => (draft.keep(topic), name.focus()));
    byId("edit-list").append(el("li", {}, el("label", {}, pick, String(topic)), name, words, status));
    return { topic, pick, name, status };
  });

  function refresh() {
    for (const { topic, name, status } of rows) {
      const group = draft.groupOf(topic);
      if (name.value !== group.name) name.value = group.name;
      name.disabled = group.isDropped;
      status.firstChild.textContent = draft.status(topic);
      status.hidden = !draft.status(topic);
    }
    const [file, problem] = [draft.yaml(), draft.problem()];
    byId("edit-file").value = file;
    byId("edit-problem").hidden = !problem;
    say("edit-problem", problem);
    say("save-status", "");
    for (const id of ["save-edits", "copy-edits"]) setEnabled(byId(id), Boolean(file) && !problem);
    setEnabled(byId("clear-edits"), Boolean(file));
    document.querySelector("nav [href='#edits']").textContent = file ? `Edits (${draft.size()})` : "Edits";
  }

  function onPicked(id, fewest, edit, verb) {
    onPress(byId(id), () => {
      const picked = rows.filter(({ pick }) => pick.checked).map(({ topic }) => topic);
      if (picked.length < fewest) return say("edit-status", `First tick at least ${count(fewest, "topic")}.`);
      edit(picked);
      for (const { pick } of rows) pick.checked = false;
      say("edit-status", draft.problem() || `${count(picked.length, "topic")} will be ${verb}.`);
    });
  }

  onPicked("merge-picked", 2, draft.merge, "merged");
  onPicked("drop-picked", 1, draft.drop, "dropped");
  onPress(byId("clear-edits"), () => (draft.clear(), say("edit-status", "")));

  onPress(byId("save-edits"), () => {
    const href = URL.createObjectURL(new Blob([draft.yaml()], { type: "application/yaml" }));
    el("a", { href, download: "edits.yaml" }).click();
    // A frame may forbid downloads, as MLflow's does, and the page isn't told.
    const advice = "If nothing was saved, this viewer forbids it. Press Copy, and paste into a file.";
    say("save-status", window.self === window.top ? "Sent to your downloads as edits.yaml." : advice);
  });

  onPress(byId("copy-edits"), () => {
    byId("edit-file").select();
    // Unlike navigator.clipboard, this works in a sandbox and over plain HTTP.
    say("save-status", document.execCommand("copy") ? "Copied." : "The text is selected, for you to copy.");
  });

  draft.onChange(refresh);
  refresh();
}
