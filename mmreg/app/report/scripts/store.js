// All of the reader's work, as one list of steps that can be undone. The browser keeps it, and its tabs share it.
//
// const codes = store.part("codes")   one kind of work
// codes.add(label, action)            takes a step. The label follows the word "Undo", and the action is any JSON
// codes.actions()                     those of its steps that stand, the oldest first. A view works out the rest
// store.subscribe(listener)           calls it after each step, undo and redo, in this tab or another
//
// The `history` macro of parts.html gives a view the buttons, and a notice if the browser can't keep the work.

const store = (() => {
  const storageKey = `mmreg steps ${data.model}`;
  const listeners = [];
  let work = { done: [], undone: [] };
  let isKept = true;
  let typedIn = null; // the field of the last step, until the focus leaves it

  /** A sandbox, such as MLflow's, has no storage, and storage can be full. The work then lasts as long as the page. */
  function withStorage(use) {
    try {
      use();
      isKept = true;
    } catch {
      isKept = false;
    }
  }

  const load = () => isKept && withStorage(() => (work = JSON.parse(localStorage.getItem(storageKey)) ?? work));

  function change(edit) {
    load();
    edit();
    withStorage(() => localStorage.setItem(storageKey, JSON.stringify(work)));
    refresh();
  }

  /** What is typed during one stay in a field is one step, so that a name is undone whole and not by the letter. */
  function add(step, field = null) {
    change(() => {
      if (field && field === typedIn && step.label === work.done.at(-1)?.label) work.done.pop();
      work = { done: [...work.done, step], undone: [] };
    });
    typedIn = field;
  }

  function travelButton(verb, from, to) {
    const step = work[from].at(-1);
    const travel = () => change(() => work[to].push(...work[from].splice(-1)));
    return button(step ? `${verb}: ${step.label}` : verb, travel, { name: verb.toLowerCase(), isEnabled: !!step });
  }

  function refresh() {
    load();
    for (const bar of all(".history")) {
      bar.firstElementChild.hidden = isKept;
      render([travelButton("Undo", "done", "undone"), travelButton("Redo", "undone", "done")], bar.lastElementChild);
    }
    for (const listener of listeners) listener();
  }

  addEventListener("focusout", () => (typedIn = null));
  addEventListener("storage", ({ key }) => key === storageKey && refresh());
  addEventListener("pageshow", ({ persisted }) => persisted && refresh());
  return {
    part: (part) => ({
      add: (label, action, field) => add({ part, label, action }, field),
      actions: () => work.done.filter((step) => step.part === part).map((step) => step.action),
    }),
    subscribe: (listener) => listeners.push(listener),
    start: refresh,
  };
})();
