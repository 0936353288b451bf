// The embedded data, and the pieces of markup that several views share. Views are lit-html templates, in which a
// user's text only ever becomes a text node or an attribute's value.
//
// data.topics[k]    {probable, distinctive: [[word, % of the topic, % of the word's uses]], marked: [word]}
// data.words        [[word, count, shares, ...its other forms]], the commonest first
// data.documents    [[id, text, shares, ...a cell for each filter, [its topic or -1, ...extra]]], or a network's nodes
//                   A document's extra is its x and y, if it is on the map.
//                   A node's is its number of neighbors, and then their places in this list.
// data.negations, data.skippedByNegations    the tokenizer's words such as "not", and such as "very"
// data.model        a fingerprint of the model
// data.classTopics  the topics that a regularizer ties to names, such as coded classes
// Shares are [[topic, percent]], the largest first.

const { html, svg, render, nothing, live } = lit;
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const data = JSON.parse(byId("data").textContent);
const { kind, unit } = document.body.dataset;
const isNarrow = matchMedia("(max-width: 44rem)").matches;
const records = data.documents.map(([id, text, shares, ...cells]) => {
  const [topic, ...extra] = cells.pop();
  return { id, text, shares: new Map(shares), cells, topic, extra };
});

const whole = (n) => n.toLocaleString("en");
const count = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const toggled = (values, value) => (values.includes(value) ? values.filter((v) => v !== value) : [...values, value]);
const say = (id, message) => (byId(id).textContent = message);
const meter = (percent, style = "more") => html`<i class="meter ${style}" style="--end:${percent}%"></i>`;

function withChanges(state, changes) {
  const changed = new URLSearchParams(state);
  for (const [name, values] of Object.entries(changes)) {
    changed.delete(name);
    for (const value of [values ?? []].flat()) if (value !== "") changed.append(name, value);
  }
  return changed;
}

const addressOf = (id, changes, state = "") => `#${id}?${withChanges(state, changes)}`.replace(/\?$/, "");

// Unlike `disabled`, aria-disabled leaves the keyboard's focus on a button.
const onPress = (id, action) =>
  byId(id)?.addEventListener("click", (e) => e.target.ariaDisabled === "true" || action());
const button = (label, action, { name = "", isEnabled = true } = {}) =>
  html`<button type="button" class=${name} aria-disabled=${!isEnabled} @click=${isEnabled ? action : null}
    >${label}</button>`;

function focusOn(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

function goTo(element) {
  focusOn(element);
  element.scrollIntoView();
}

// The topics, largest first. Their names are in the markup alone, where task=rename rewrites them.
const fittedNames = new Map(
  all("[id^='topic-'] :is(h3, th) [data-topic]").map((name) => [Number(name.dataset.topic), name.textContent]),
);
const shownNames = new Map(fittedNames);
const topicNumbers = [...fittedNames.keys()];

const topicName = (topic, name = shownNames.get(topic) ?? `${kind} ${topic}`) =>
  html`<bdi data-topic=${topic} .textContent=${live(name)}></bdi>`;
const topicLink = (topic, q, more) =>
  html`<a href=${addressOf(`topic-${topic}`, { q })}>${topicName(topic)}${more}</a>`;
const topicOption = (topic) =>
  html`<option value=${topic}>${kind === "topic" ? `${topic}: ` : ""}${topicName(topic)}</option>`;

function showName(topic, name) {
  if (shownNames.get(topic) === name) return;
  shownNames.set(topic, name);
  for (const place of all(`[data-topic="${topic}"]`)) place.textContent = name;
}
