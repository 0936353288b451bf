// The view in which topics are named and picked, and the edit file is saved.

if (byId("edits")) {
  function row(topic) {
    const words = data.topics[topic].distinctive.slice(0, 8).map(([word]) => word);
    const status = draft.status(topic);
    return html`<li>
      <label><input type="checkbox" value=${topic} aria-label="Pick topic ${topic}" autocomplete="off">${topic}</label>
      ${draft.nameField(topic, `Name of topic ${topic}`)}
      <small><bdi>${words.join(", ")}</bdi></small>
      <p ?hidden=${!status}><span class="flag">${status}</span> ${draft.keepButton(topic)}</p>
    </li>`;
  }

  store.subscribe(() => {
    const file = draft.yaml();
    const problem = draft.problem();
    render(topicNumbers.map(row), byId("edit-list"));
    byId("edit-file").value = file;
    byId("edit-problem").hidden = !problem;
    say("edit-problem", problem);
    for (const id of ["save-edits", "copy-edits"]) byId(id).ariaDisabled = Boolean(!file || problem);
    byId("clear-edits").ariaDisabled = !file;
    document.querySelector("nav [href='#edits']").textContent = file ? `Edits (${draft.size()})` : "Edits";
  });

  function editPicked(verb, fewest, outcome) {
    const picks = all("#edit-list :checked");
    const topics = picks.map((pick) => Number(pick.value));
    if (topics.length < fewest) return `First tick at least ${count(fewest, "topic")}.`;
    draft.edit(verb, topics);
    for (const pick of picks) pick.checked = false;
    return draft.problem() || `${count(topics.length, "topic")} will be ${outcome}.`;
  }

  byId("edit-list").addEventListener("keyup", ({ key, target }) => {
    if (key === "Enter" && target.type === "checkbox") byId("merge-picked").focus();
  });
  offer("merge-picked", () => editPicked("merge", 2, "merged"));
  offer("drop-picked", () => editPicked("drop", 1, "dropped"));
  offer("save-edits", () => download("edits.yaml", draft.yaml(), "application/yaml"));
  offer("copy-edits", () => copy(draft.yaml()));
  onPress("clear-edits", draft.clear);
}
