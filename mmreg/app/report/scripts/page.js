// The embedded data, and ways to build elements. Users' text only ever becomes text nodes and attribute values.
//
// data.topics[k]    {probable, distinctive: [[word, % of the topic, % of the word's uses]], marked: [word]}
// data.words        [[word, count, shares, ...its other forms]], the commonest first
// data.documents    [[id, text, shares, ...a cell for each filter]]; for a network, its nodes, with no text
//                   A document's ends with [its topic or -1], or [topic, x, y] if it is on the map.
//                   A node's ends with [its strongest role, its number of neighbors, ...their places in this list]
// data.negations, data.skippedByNegations    the tokenizer's words such as "not", and such as "very"
// data.model        a fingerprint of the model
// data.classTopics  the topics that a regularizer ties to names, such as coded classes
// Shares are [topic, percent, topic, percent, ...].

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const data = JSON.parse(byId("data").textContent);
const { kind, unit } = document.body.dataset;
const isNarrow = matchMedia("(max-width: 44rem)").matches;

function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) element.append(child);
  return element;
}

const userText = (text) => el("bdi", {}, text);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const say = (id, message) => (byId(id).textContent = message);
const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

function withChanges(state, changes) {
  const changed = new URLSearchParams(state);
  for (const [name, values] of Object.entries(changes)) {
    changed.delete(name);
    for (const value of [values ?? []].flat()) if (value !== "") changed.append(name, value);
  }
  return changed;
}

function addressOf(id, state = {}) {
  const parameters = withChanges("", state);
  return parameters.size ? `#${id}?${parameters}` : `#${id}`;
}

/** Unlike `disabled`, this leaves the keyboard's focus on the button. */
const setEnabled = (button, isEnabled) => button.setAttribute("aria-disabled", !isEnabled);
const onPress = (button, action) => button.addEventListener("click", () => button.ariaDisabled === "true" || action());

function focusOn(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

function goTo(element) {
  focusOn(element);
  element.scrollIntoView();
}

function meter(percent) {
  const bar = el("i", { class: "meter more" });
  bar.style.setProperty("--end", `${percent}%`);
  return bar;
}

/** Shares as [topic, percent] pairs, the largest first. */
function pairsOf(shares) {
  const pairs = [];
  for (let at = 0; at < shares.length; at += 2) pairs.push([shares[at], shares[at + 1]]);
  return pairs.sort((a, b) => b[1] - a[1]);
}

// The topics, largest first. Their names are in the markup alone, where task=rename rewrites them.
const fittedNames = new Map(
  all("[id^='topic-'] :is(h3, th) [data-topic]").map((name) => [Number(name.dataset.topic), name.textContent]),
);
const shownNames = new Map(fittedNames);
const topicNumbers = [...fittedNames.keys()];

const topicName = (topic) => el("bdi", { "data-topic": topic }, shownNames.get(topic) ?? `${kind} ${topic}`);
const topicLink = (topic, query, ...more) =>
  el("a", { href: addressOf(`topic-${topic}`, { q: query }) }, topicName(topic), ...more);
const topicOption = (topic) => el("option", { value: topic }, kind === "topic" ? `${topic}: ` : "", topicName(topic));

function showName(topic, name) {
  if (shownNames.get(topic) === name) return;
  shownNames.set(topic, name);
  for (const place of all(`[data-topic="${topic}"]`)) place.textContent = name;
}
