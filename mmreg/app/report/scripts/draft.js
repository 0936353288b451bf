// The reader's edits, and the edit file that they make. docs/how-to/editing.md has its format.

const draft = (() => {
  const edits = store.part("edits");
  /** By topic, its group: the topic alone, or all that are to be merged with it, as {topics, name, isDropped}. */
  const groupsByTopic = new Map();
  /** A topic keeps its own name while it is merged or dropped, and has it again after. */
  const ownNames = new Map();
  /** The tree's branches, which can only be named. */
  const fittedBranchNames = new Map(
    all("#themes-rows [data-topic]")
      .map((name) => [Number(name.dataset.topic), name.textContent])
      .filter(([node]) => !fittedNames.has(node)),
  );
  const typedBranchNames = new Map();
  const groups = () => [...new Set(groupsByTopic.values())].sort((a, b) => a.topics[0] - b.topics[0]);

  function join(topics, more) {
    const group = { topics, ...more };
    for (const topic of topics) groupsByTopic.set(topic, group);
  }

  function takeOut(topic, isDropped) {
    const { topics, name } = groupsByTopic.get(topic);
    const rest = topics.filter((other) => other !== topic);
    join(rest, rest.length > 1 ? { name } : {});
    join([topic], { isDropped });
  }

  const VERBS = {
    clear() {
      ownNames.clear();
      typedBranchNames.clear();
      for (const topic of topicNumbers) join([topic]);
    },
    rename({ topic, name, fitted }) {
      const group = groupsByTopic.get(topic);
      if (group.topics.length > 1) group.name = name;
      else if (fitted === fittedNames.get(topic)) ownNames.set(topic, name); // or it would hide a later task=rename
    },
    renameBranch({ branch, name, fitted }) {
      if (fitted === fittedBranchNames.get(branch)) typedBranchNames.set(branch, name);
    },
    merge({ topics }) {
      const joined = topics.map((topic) => groupsByTopic.get(topic));
      const members = [...new Set(joined.flatMap((group) => group.topics))].sort((a, b) => a - b);
      join(members, { name: joined.find((group) => group.name)?.name });
    },
    drop: ({ topics }) => topics.forEach((topic) => takeOut(topic, true)),
    keep: ({ topics }) => topics.forEach((topic) => takeOut(topic, false)),
  };

  const typedName = ({ topics, name }) => name ?? topics.map((t) => ownNames.get(t)).find((own) => own?.trim()) ?? "";

  function newName(group) {
    const name = typedName(group).trim();
    const isAsFitted = group.topics.length === 1 && name === fittedNames.get(group.topics[0]);
    return group.isDropped || isAsFitted ? "" : name;
  }

  const branchName = (branch) => typedBranchNames.get(branch)?.trim() || fittedBranchNames.get(branch);
  const namedBranches = () =>
    [...typedBranchNames.keys()].filter((branch) => branchName(branch) !== fittedBranchNames.get(branch));

  /** Why the command line would refuse the edits, if it would. */
  function problem() {
    const kept = groups().filter((group) => !group.isDropped);
    const namesOf = (group) => (newName(group) ? [newName(group)] : group.topics.map((t) => fittedNames.get(t)));
    if (!kept.length) return "That would drop every topic. Keep at least one.";
    for (const group of groups()) {
      const name = newName(group);
      const classes = group.topics.filter((topic) => data.classTopics.includes(topic));
      if (name && kept.some((other) => other !== group && namesOf(other).includes(name)))
        return `Two topics would be named “${name}”. Each needs a name of its own.`;
      if (classes.length && group.isDropped)
        return `Topic ${classes[0]} stands for a coded class, so it can't be dropped.`;
      if (classes.length > 1)
        return `Topics ${classes.join(" and ")} stand for coded classes, so they can't be merged.`;
    }
    const names = [...fittedNames.values(), ...kept.map(newName), ...[...fittedBranchNames.keys()].map(branchName)];
    const repeated = namedBranches()
      .map(branchName)
      .find((name) => names.indexOf(name) !== names.lastIndexOf(name));
    return repeated ? `Another theme or topic is named “${repeated}”. Each needs a name of its own.` : "";
  }

  /** The command line reads a number as a name first, so if a topic is named "3", topic 3 is written 03. */
  function reference(topic) {
    const names = new Set([...fittedNames.values(), ...fittedBranchNames.values()]);
    let digits = String(topic);
    while (names.has(digits)) digits = `0${digits}`;
    return digits;
  }

  /** JSON's strings are YAML's too, but for some characters that YAML takes only as escapes. */
  function quoted(text) {
    const escape = (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`;
    return JSON.stringify(text.toWellFormed()).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, escape);
  }

  /** Branches are named first, since an edit may empty one. Topics are named last and together, so two can swap. */
  function yaml() {
    const list = (topics) => `[${topics.map(reference).join(", ")}]`;
    const merged = groups().filter((group) => group.topics.length > 1);
    const dropped = groups().filter((group) => group.isDropped);
    const named = groups().filter(newName);
    const lines = namedBranches().map((branch) => `    ${reference(branch)}: ${quoted(branchName(branch))}\n`);
    if (lines.length) lines.unshift("- rename:\n");
    for (const group of merged) lines.push(`- merge: ${list(group.topics)}\n`);
    if (dropped.length) lines.push(`- drop: ${list(dropped.flatMap((group) => group.topics))}\n`);
    if (named.length) lines.push("- rename:\n");
    for (const group of named) lines.push(`    ${reference(group.topics[0])}: ${quoted(newName(group))}\n`);
    return lines.join("");
  }

  function status(topic) {
    const { topics, isDropped } = groupsByTopic.get(topic);
    const others = topics.filter((other) => other !== topic);
    if (isDropped) return "To be dropped.";
    return others.length ? `To be merged with ${others.join(", ")}.` : "";
  }

  const edit = (verb, topics) => edits.add(`${verb} ${topics.join(", ")}`, { verb, topics });

  const field = (label, fitted, typed, rename, isDisabled = false) =>
    html`<input class="name" dir="auto" maxlength="200" autocomplete="off" aria-label=${label}
      placeholder=${fitted} .value=${live(typed)} ?disabled=${isDisabled} @input=${rename}>`;

  function branchNameField(branch) {
    const fitted = fittedBranchNames.get(branch);
    const rename = ({ target }) =>
      edits.add(`name “${fitted}”`, { verb: "renameBranch", branch, name: target.value, fitted }, target);
    return field(nothing, fitted, typedBranchNames.get(branch) ?? "", rename);
  }

  function nameField(topic, label = nothing) {
    const group = groupsByTopic.get(topic);
    const fitted = fittedNames.get(topic);
    const rename = ({ target }) =>
      edits.add(`name topic ${topic}`, { verb: "rename", topic, name: target.value, fitted }, target);
    return field(label, fitted, typedName(group), rename, group.isDropped);
  }

  /** Takes a topic out of its merge or its drop. The button then goes, so the topic's name gets the focus. */
  function keepButton(topic) {
    function keep({ target }) {
      const name = target.closest("li, details").querySelector(".name");
      edit("keep", [topic]);
      name.focus();
    }
    return status(topic) && button(groupsByTopic.get(topic).isDropped ? "Keep it" : "Keep it apart", keep);
  }

  store.subscribe(() => {
    VERBS.clear();
    for (const action of edits.actions()) VERBS[action.verb](action);
    for (const [topic, group] of groupsByTopic) showName(topic, newName(group) || fittedNames.get(topic));
    for (const branch of fittedBranchNames.keys()) showName(branch, branchName(branch));
  });
  const clear = () => edits.add("start again", { verb: "clear" });
  const isEdited = (group) => newName(group) || status(group.topics[0]);
  const size = () => groups().filter(isEdited).length + namedBranches().length;
  return { edit, clear, size, status, problem, yaml, nameField, branchNameField, keepButton };
})();
