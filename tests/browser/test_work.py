"""The reader's work: one history, which is undone, shared between tabs and kept over reloads."""

import random
import zlib
from copy import deepcopy
from dataclasses import dataclass, field

import pytest
import yaml
from browser.reader import HOSTILE, PHONE
from selenium.webdriver import Keys

from mmreg import load

N_TOPICS = 5


def name_field(topic):
    return f"[aria-label='Name of topic {topic}']"


def edits_shown(reader):
    return yaml.safe_load(reader.run("return document.getElementById('edit-file').value")) or []


def merge(reader, *topics):
    reader.activate(*(f"[aria-label='Pick topic {topic}']" for topic in topics), "#merge-picked")


def test_a_topic_keeps_its_name_when_a_merge_is_undone_or_only_looked_at(reader, report, model):
    reader.open(report, "#topic-3")
    reader.click("#topic-edit summary")
    reader.one("#topic-name input").send_keys("fit")
    reader.one("#topic-other").send_keys(Keys.ARROW_DOWN, Keys.ARROW_DOWN)
    assert edits_shown(reader) == [{"rename": {3: "fit"}}]
    reader.choose("#topic-other", f"1: {model.topic_names_[1]}")
    reader.click("#topic-merge")
    assert edits_shown(reader) == [{"merge": [1, 3]}, {"rename": {1: "fit"}}]
    assert reader.texts(".undo") == ["Undo: merge 3, 1"]
    reader.click("#topic .undo")
    assert edits_shown(reader) == [{"rename": {3: "fit"}}]
    reader.click("#topic .undo")
    assert (edits_shown(reader), reader.texts("#topic-title bdi")) == ([], [model.topic_names_[3]])


@pytest.mark.parametrize("way_back", ["#edits .undo", "#edit-list p:not([hidden]) button"])
def test_two_named_topics_have_both_names_again_after_a_merge(reader, report, way_back):
    reader.open(report, "#edits")
    reader.fill(name_field(0), "one")
    reader.fill(name_field(2), "two")
    merge(reader, 0, 2)
    assert edits_shown(reader) == [{"merge": [0, 2]}, {"rename": {0: "one"}}]
    reader.activate(way_back)
    assert edits_shown(reader) == [{"rename": {0: "one", 2: "two"}}]


def test_two_tabs_share_their_edits_and_their_history(reader, report):
    reader.open(report, "#edits")
    first = reader.driver.current_window_handle
    reader.driver.switch_to.new_window("tab")
    try:
        second = reader.driver.current_window_handle
        reader.load(report, "#edits")
        reader.driver.switch_to.window(first)
        reader.fill(name_field(0), "one")
        reader.driver.switch_to.window(second)
        reader.wait_for(lambda: edits_shown(reader) == [{"rename": {0: "one"}}])
        reader.fill(name_field(1), "two")
    finally:
        reader.driver.switch_to.window(second)
        reader.driver.close()
        reader.driver.switch_to.window(first)
    reader.wait_for(lambda: edits_shown(reader) == [{"rename": {0: "one", 1: "two"}}])
    reader.activate("#edits .undo")
    assert edits_shown(reader) == [{"rename": {0: "one"}}]


def test_starting_again_can_be_undone_even_after_a_reload(reader, report):
    reader.open(report, "#edits")
    assert reader.texts(".history .warning") == []
    merge(reader, 0, 2)
    reader.click("#clear-edits")
    reader.reload()
    assert (edits_shown(reader), reader.texts(".undo")) == ([], ["Undo: start again"])
    reader.click("#edits .undo")
    assert edits_shown(reader) == [{"merge": [0, 2]}]


def test_a_full_storage_is_announced_and_loses_nothing_in_the_page(reader, report):
    reader.open(report, "#edits")
    reader.fill(name_field(0), "one")
    fill_storage = """
        for (let size = 2 ** 20, number = 0; size; number++) {
            try { localStorage.setItem(`filler ${number}`, "x".repeat(size)); } catch { size >>= 1; }
        }
    """
    reader.run(fill_storage)
    reader.fill(name_field(1), "two")
    reader.fill(name_field(2), "three")
    assert "can't keep your work" in reader.texts(".history .warning")[0]
    assert edits_shown(reader) == [{"rename": {0: "one", 1: "two", 2: "three"}}]


def test_edits_are_saved_as_a_file_that_the_command_line_runs(reader, report, model, edit):
    name = f"{HOSTILE}: no # [电池]"
    reader.open(report, "#topic-4", PHONE)
    reader.click("#topic-edit summary")
    reader.fill("#topic-name input", name)
    reader.choose("#topic-other", f"1: {model.topic_names_[1]}")
    reader.click("#topic-merge")
    assert reader.texts("#topic-title bdi") == [name]
    reader.click("#topic-edit a")
    reader.tab_to("[aria-label='Pick topic 2']")
    reader.press(Keys.SPACE, Keys.ENTER, Keys.TAB, Keys.ENTER)
    assert reader.texts("#edit-status") == ["1 topic will be dropped."]
    reader.fill(name_field(0), model.topic_names_[3])
    assert "Two topics would be named" in reader.texts("#edit-problem")[0]
    reader.fill(name_field(3), "0")
    reader.reload()
    content = reader.download("#save-edits", "edits.yaml").read_bytes()
    saved = report.parent.with_name(f"{zlib.crc32(content)}.yaml")  # if both browsers save the same, it is run once
    saved.write_bytes(content)

    edited = edit(f"edits={saved}", f"edited{saved.stem}")
    assert load(edited.with_name("model.npz")).topic_names_ == [model.topic_names_[3], name, "0"]
    # Topic 2 is now named 0, so a plain 0 in the next file would mean it.
    reader.open(edited, "#edits")
    reader.fill(name_field(0), "first")
    assert reader.one("#edit-file").get_property("value") == '- rename:\n    00: "first"\n'


@dataclass
class Edits:
    """A plain model of the edits. A merge is a set of topics, with the name that was typed for it or None."""

    names: dict = field(default_factory=dict)
    merges: dict = field(default_factory=dict)
    dropped: set = field(default_factory=set)

    def group(self, topic):
        return next((topics for topics in self.merges if topic in topics), frozenset([topic]))

    def name(self, topic):
        group = self.group(topic)
        own = [self.names[each] for each in sorted(group) if each in self.names]
        return None if topic in self.dropped else self.merges.get(group) or next(iter(own), None)

    def rename(self, topic, name):
        if self.group(topic) in self.merges:
            self.merges[self.group(topic)] = name
        else:
            self.names[topic] = name

    def merge(self, topics):
        groups = [self.group(topic) for topic in topics]
        names = [self.merges.pop(group, None) for group in groups]
        self.merges[frozenset().union(*groups)] = next(filter(None, names), None)
        self.dropped -= set(topics)

    def keep(self, topic):
        group = self.group(topic)
        name = self.merges.pop(group, None)
        if len(group) > 2:
            self.merges[group - {topic}] = name
        self.dropped.discard(topic)

    def drop(self, topic):
        self.keep(topic)
        self.dropped.add(topic)

    def as_file(self):
        firsts = {min(self.group(topic)) for topic in range(N_TOPICS)}
        names = {topic: self.name(topic) for topic in firsts if self.name(topic)}
        steps = [{"merge": topics} for topics in sorted(map(sorted, self.merges))]
        return steps + [step for step in ({"drop": sorted(self.dropped)}, {"rename": names}) if all(step.values())]


def edit_at_random(reader, edits, chance, order):
    """Makes one edit in the page, and gives the model of what the edits should then be."""
    edits = deepcopy(edits)
    topic, other = sorted(chance.sample(range(N_TOPICS), 2), key=order.index)
    [verb] = chance.choices(["rename", "merge", "drop", "keep", "clear"], [5, 4, 2, 3, 1])
    if verb == "rename" and topic not in edits.dropped:
        name = f"name {chance.random()}"
        reader.fill(name_field(topic), name)
        edits.rename(topic, name)
    elif verb == "merge" and edits.group(topic) != edits.group(other):
        merge(reader, topic, other)
        edits.merge([topic, other])
    elif verb == "drop" and topic not in edits.dropped and len(edits.dropped) < 2:
        reader.activate(f"[aria-label='Pick topic {topic}']", "#drop-picked")
        edits.drop(topic)
    elif verb == "keep" and (topic in edits.dropped or len(edits.group(topic)) > 1):
        reader.activate(f"li:has({name_field(topic)}) button")
        edits.keep(topic)
    elif verb == "clear" and edits.as_file():
        reader.activate("#clear-edits")
        edits = Edits()
    return edits


def test_random_edits_undos_reloads_and_backs_agree_with_a_plain_model(reader, report, model):
    chance = random.Random(reader.driver.name)
    order = model.topic_order_.tolist()
    done = [Edits()]
    undone = []
    visited = ["edits"]
    reader.open(report, "#edits")
    for step in range(90):
        [action] = chance.choices(["edit", "undo", "redo", "go", "back", "reload"], [12, 4, 2, 3, 2, 1])
        if action == "edit":
            edited = edit_at_random(reader, done[-1], chance, order)
            if edited != done[-1]:
                done.append(edited)
                undone.clear()
        elif action == "undo":
            reader.activate("#edits .undo")
            if len(done) > 1:
                undone.append(done.pop())
        elif action == "redo":
            reader.activate("#edits .redo")
            if undone:
                done.append(undone.pop())
        elif action == "go":
            visited.append(chance.choice([view for view in ("edits", "topics", "scores") if view != visited[-1]]))
            reader.activate(f"nav [href='#{visited[-1]}']")
        elif action == "back" and len(visited) > 1:
            visited.pop()
            reader.back()
        elif action == "reload":
            reader.reload()

        file, view, names = reader.run("""
            const names = [0, 1, 2, 3, 4].map((topic) => document.querySelector(`#topics [data-topic='${topic}']`));
            const view = document.querySelector(".current").id;
            return [document.getElementById("edit-file").value, view, names.map((name) => name.textContent)];
        """)
        assert (yaml.safe_load(file) or []) == done[-1].as_file(), (step, action)
        assert names == [done[-1].name(topic) or name for topic, name in enumerate(model.topic_names_)], step
        assert view == visited[-1], step

    reader.activate("nav [href='#edits']")
    assert len(done) > 10
    assert yaml.safe_load(reader.download("#save-edits", "edits.yaml").read_text("utf-8")) == done[-1].as_file()
