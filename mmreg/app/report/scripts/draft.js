// The reader's edits, and the edit file that they make. docs/how-to/editing.md has its format.

const draft = (() => {
  /** A topic, or several that are to be merged: {topics, name, isDropped}. Every topic is in one group. */
  const untouched = () => topicNumbers.map((topic) => ({ topics: [topic], name: "", isDropped: false }));
  const storageKey = `mmreg ${data.model} ${JSON.stringify([...fittedNames])}`;
  const listeners = [];
  let groups = untouched();

  // A sandbox, such as MLflow's, has no storage. The edits then last until the page is closed.
  try {
    groups = JSON.parse(localStorage.getItem(storageKey)) ?? groups;
  } catch {}

  const groupOf = (topic) => groups.find(({ topics }) => topics.includes(topic));
  const newName = ({ topics, name, isDropped }) =>
    isDropped || (topics.length === 1 && name.trim() === fittedNames.get(topics[0])) ? "" : name.trim();

  function showNames() {
    for (const group of groups)
      for (const topic of group.topics) showName(topic, newName(group) || fittedNames.get(topic));
  }

  function changed() {
    try {
      if (yaml()) localStorage.setItem(storageKey, JSON.stringify(groups));
      else localStorage.removeItem(storageKey);
    } catch {}
    showNames();
    for (const listener of listeners) listener();
  }

  /** Takes a topic out of any merge, and keeps it. */
  function separate(topic) {
    const group = groupOf(topic);
    if (group.topics.length === 1) return Object.assign(group, { isDropped: false });
    group.topics = group.topics.filter((other) => other !== topic);
    groups.push({ topics: [topic], name: "", isDropped: false });
    return groups.at(-1);
  }

  function merge(topics) {
    const parts = [...new Set(topics.map(groupOf))];
    const members = parts.flatMap((part) => part.topics).sort((a, b) => a - b);
    groups = groups.filter((group) => !parts.includes(group));
    groups.push({ topics: members, name: parts.map(newName).find(Boolean) ?? "", isDropped: false });
  }

  /** Why the command line would refuse the edits, if it would. */
  function problem() {
    const kept = groups.filter((group) => !group.isDropped);
    const classesIn = ({ topics }) => topics.filter((topic) => data.classTopics.includes(topic));
    if (!kept.length) return "That would drop every topic. Keep at least one.";
    for (const group of groups) {
      const [name, classes] = [newName(group), classesIn(group)];
      const hasName = (other) =>
        newName(other) ? newName(other) === name : other.topics.some((topic) => fittedNames.get(topic) === name);
      if (name && kept.some((other) => other !== group && hasName(other)))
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
  const quoted = (text) =>
    JSON.stringify(text.toWellFormed()).replace(
      /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g,
      (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );

  /** The names come last and together, so that two topics can swap theirs. */
  function yaml() {
    const sorted = groups.toSorted((a, b) => a.topics[0] - b.topics[0]);
    const list = (topics) => `[${topics.map(reference).join(", ")}]`;
    const merges = sorted.filter(({ topics }) => topics.length > 1).map(({ topics }) => `- merge: ${list(topics)}\n`);
    const dropped = sorted.filter((group) => group.isDropped).flatMap((group) => group.topics);
    const names = sorted
      .filter(newName)
      .map((group) => `    ${reference(group.topics[0])}: ${quoted(newName(group))}\n`);
    return [
      ...merges,
      dropped.length ? `- drop: ${list(dropped)}\n` : "",
      names.length ? "- rename:\n" : "",
      ...names,
    ].join("");
  }

  function status(topic) {
    const { topics, isDropped } = groupOf(topic);
    const others = topics.filter((other) => other !== topic);
    return isDropped ? "To be dropped." : others.length ? `To be merged with ${others.join(", ")}.` : "";
  }

  const editing =
    (edit) =>
    (...values) => (edit(...values), changed());
  showNames();
  return {
    groupOf,
    status,
    problem,
    yaml,
    size: () => groups.filter((group) => newName(group) || group.isDropped || group.topics.length > 1).length,
    onChange: (listener) => listeners.push(listener),
    rename: editing((topic, name) => (groupOf(topic).name = name)),
    merge: editing(merge),
    drop: editing((topics) => topics.forEach((topic) => (separate(topic).isDropped = true))),
    keep: editing(separate),
    moveTo: editing((topic, other) => (separate(topic), other === null || merge([topic, other]))),
    clear: editing(() => (groups = untouched())),
  };
})();
