// The reader's edits, and the edit file that they make. docs/how-to/editing.md has its format.

const draft = (() => {
  // "merges" is [{topics, name}]. A topic keeps its own name while it is merged or dropped, and has it again after.
  const edits = store.part("edits");
  const droppedKey = (topic) => `dropped ${topic}`;
  /** With the fitted name, so that a later task=rename isn't hidden by a name typed before it. */
  const nameKey = (topic) => `name ${topic} ${fittedNames.get(topic)}`;
  const mergesIn = (values) => values.get("merges") ?? [];
  const mergeOf = (values, topic) => mergesIn(values).find(({ topics }) => topics.includes(topic));

  /** By topic, its group: the topic alone, or all that are to be merged with it, as {topics, name, isDropped}. */
  let groupsByTopic = new Map();
  const groups = () => [...new Set(groupsByTopic.values())].sort((a, b) => a.topics[0] - b.topics[0]);

  function regroup() {
    const values = edits.read();
    const ownName = (topic) => values.get(nameKey(topic)) ?? "";
    groupsByTopic = new Map();
    for (const topic of topicNumbers) {
      groupsByTopic.set(topic, { topics: [topic], name: ownName(topic), isDropped: values.has(droppedKey(topic)) });
    }
    for (const { topics, name } of mergesIn(values)) {
      const group = { topics, name: name ?? topics.map(ownName).find((own) => own.trim()) ?? "", isDropped: false };
      for (const topic of topics) groupsByTopic.set(topic, group);
    }
    for (const [topic, group] of groupsByTopic) showName(topic, newName(group) || fittedNames.get(topic));
  }

  function newName({ topics, name, isDropped }) {
    const isAsFitted = topics.length === 1 && name.trim() === fittedNames.get(topics[0]);
    return isDropped || isAsFitted ? "" : name.trim();
  }

  function setMerges(values, merges) {
    if (merges.length) values.set("merges", merges);
    else values.delete("merges");
  }

  /** Takes a topic out of any merge, and keeps it. */
  function release(values, topic) {
    const rest = mergesIn(values).map(({ topics, name }) => ({ topics: topics.filter((t) => t !== topic), name }));
    setMerges(
      values,
      rest.filter(({ topics }) => topics.length > 1),
    );
    values.delete(droppedKey(topic));
  }

  function rename(topic, name) {
    const edit = (values) => {
      const merged = mergeOf(values, topic);
      if (merged) merged.name = name;
      else if (name) values.set(nameKey(topic), name);
      else values.delete(nameKey(topic));
    };
    edits.change(`name topic ${topic}`, edit, currentField(topic));
  }

  function merge(topics) {
    edits.change(`merge ${topics.join(", ")}`, (values) => {
      const joined = topics.flatMap((topic) => mergeOf(values, topic) ?? []);
      const members = [...new Set([...topics, ...joined.flatMap((each) => each.topics)])].sort((a, b) => a - b);
      const others = mergesIn(values).filter((each) => !joined.includes(each));
      setMerges(values, [...others, { topics: members, name: joined.find((each) => each.name)?.name }]);
      for (const topic of topics) values.delete(droppedKey(topic));
    });
  }

  function drop(topics) {
    edits.change(`drop ${topics.join(", ")}`, (values) => {
      for (const topic of topics) {
        release(values, topic);
        values.set(droppedKey(topic), true);
      }
    });
  }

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
    return "";
  }

  /** The command line reads a number as a name first, so if a topic is named "3", topic 3 is written 03. */
  function reference(topic) {
    const names = new Set(fittedNames.values());
    let digits = String(topic);
    while (names.has(digits)) digits = `0${digits}`;
    return digits;
  }

  /** JSON's strings are YAML's too, but for some characters that YAML takes only as escapes. */
  function quoted(text) {
    const escape = (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`;
    return JSON.stringify(text.toWellFormed()).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, escape);
  }

  /** The names come last and together, so that two topics can swap theirs. */
  function yaml() {
    const list = (topics) => `[${topics.map(reference).join(", ")}]`;
    const merged = groups().filter((group) => group.topics.length > 1);
    const dropped = groups().filter((group) => group.isDropped);
    const named = groups().filter(newName);
    const lines = merged.map((group) => `- merge: ${list(group.topics)}\n`);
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

  /** Keeps a topic's field for its name, and the button that takes it out of a merge or a drop, up to date. */
  function showIn(topic, field, keepButton) {
    const { name, isDropped } = groupsByTopic.get(topic);
    if (field.value !== name) field.value = name;
    field.placeholder = fittedNames.get(topic);
    field.disabled = isDropped;
    keepButton.hidden = !status(topic);
    keepButton.textContent = isDropped ? "Keep it" : "Keep it apart";
  }

  store.subscribe(regroup);
  return {
    rename,
    merge,
    drop,
    keep: (topic) => edits.change(`keep topic ${topic}`, (values) => release(values, topic)),
    clear: () => edits.change("start again", (values) => values.clear()),
    size: () => groups().filter((group) => newName(group) || status(group.topics[0])).length,
    status,
    problem,
    yaml,
    showIn,
  };
})();
