// All of the reader's work, in one history that can be undone. The browser keeps it, and its tabs share it.
//
// const codes = store.part("codes")   one kind of work: a Map from strings to values that JSON can hold
// codes.read()                        that Map, which is only to be read
// codes.change(label, edit)           has edit(map) change a copy, as one step. The label follows the word "Undo"
// store.subscribe(listener)           calls it after each step, undo and redo, in this tab or another
//
// The `history` macro of parts.html gives a view the buttons, and a notice if the browser can't keep the work.

const store = (() => {
  const MOST_STEPS = 200;
  const storageKey = `mmreg ${data.model}`;
  const listeners = [];
  // parts: {name: [[key, value]]}. A step is {part, label, field, changes: [{key, before, after}]}.
  let work = { parts: {}, done: [], undone: [] };
  let isKept = true;

  /** A sandbox, such as MLflow's, has no storage, and storage can be full. The work then lasts as long as the page. */
  function load() {
    try {
      if (isKept) work = JSON.parse(localStorage.getItem(storageKey)) ?? work;
    } catch {
      isKept = false;
    }
  }

  function save() {
    try {
      localStorage.setItem(storageKey, JSON.stringify(work));
      isKept = true;
    } catch {
      isKept = false;
    }
    announce();
  }

  function announce() {
    for (const bar of all(".history")) {
      showButton(bar.querySelector(".undo"), "Undo", work.done.at(-1));
      showButton(bar.querySelector(".redo"), "Redo", work.undone.at(-1));
      bar.querySelector(".warning").hidden = isKept;
    }
    for (const listener of listeners) listener();
  }

  function showButton(button, verb, step) {
    button.textContent = step ? `${verb}: ${step.label}` : verb;
    setEnabled(button, Boolean(step));
  }

  const read = (part) => new Map(work.parts[part]);

  function differences(before, after) {
    const keys = new Set([...before.keys(), ...after.keys()]);
    const changes = [...keys].map((key) => ({ key, before: before.get(key), after: after.get(key) }));
    return changes.filter((each) => JSON.stringify(each.before) !== JSON.stringify(each.after));
  }

  /** Gives each key of the step its value from "before" or "after" it. */
  function apply(step, side) {
    const values = read(step.part);
    for (const each of step.changes) {
      if (each[side] === undefined) values.delete(each.key);
      else values.set(each.key, each[side]);
    }
    work.parts[step.part] = [...values];
  }

  /** Changes in a row with the same `field` are one step, so that a name is undone whole and not by the letter. */
  function change(part, label, edit, field = null) {
    load();
    const edited = structuredClone(read(part));
    edit(edited);
    if (!differences(read(part), edited).length) return;
    if (field !== null && field === work.done.at(-1)?.field) apply(work.done.pop(), "before");
    const step = { part, label, field, changes: differences(read(part), edited) };
    apply(step, "after");
    if (step.changes.length) work.done = [...work.done, step].slice(-MOST_STEPS);
    work.undone = [];
    save();
  }

  function travel(from, to, side) {
    load();
    const step = work[from].pop();
    if (!step) return;
    apply(step, side);
    work[to].push(step);
    save();
  }

  function refresh() {
    load();
    announce();
  }

  function start() {
    for (const button of all(".history .undo")) onPress(button, () => travel("done", "undone", "before"));
    for (const button of all(".history .redo")) onPress(button, () => travel("undone", "done", "after"));
    addEventListener("storage", ({ key }) => key === storageKey && refresh());
    addEventListener("pageshow", ({ persisted }) => persisted && refresh());
    announce();
  }

  load();
  return {
    part: (name) => ({ read: () => read(name), change: (...step) => change(name, ...step) }),
    subscribe: (listener) => listeners.push(listener),
    start,
  };
})();

/** Names a stay in a text field, for a change's `field`: what is typed before the focus leaves is one step. */
const currentField = (() => {
  let stay = Math.random();
  addEventListener("focusout", () => (stay = Math.random()));
  return (name) => `${name} ${stay}`;
})();

/** Offers a text as a download, and returns what to tell the reader. A frame may forbid it without telling the page. */
function download(name, text, type) {
  el("a", { href: URL.createObjectURL(new Blob([text], { type })), download: name }).click();
  if (window.self === window.top) return `Sent to your downloads as ${name}.`;
  return "If nothing was saved, this viewer forbids it. Press Copy, and paste into a file.";
}

/** Copies a text area, and returns what to tell the reader. Unlike navigator.clipboard, this works in a sandbox. */
function copy(area) {
  area.select();
  return document.execCommand("copy") ? "Copied." : "The text is selected, for you to copy.";
}
