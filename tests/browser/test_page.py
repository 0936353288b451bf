import re

import numpy as np
import pandas as pd
import pytest
from browser.reader import DESKTOP, PHONE
from selenium.webdriver import Keys

from mmreg import load
from mmreg.data.demo import generate_reviews

HOSTILE = """</script><!--<script>document.title="x"</script><img src=x onerror=alert(1)>"'&amp; ${x} \\"""
LONG_NAME = "The Northern Regional Distribution and Customer Service Centre for Online Orders, branch {}"
FILLER = "And so on and so forth. " * 60
both_widths = pytest.mark.parametrize("width", [PHONE, DESKTOP])


@pytest.fixture(scope="module")
def reviews(folder):
    """Row 0 is hostile, 1 is long, 2 and 3 have other scripts and forms, and the last ten are a small group."""
    table = generate_reviews(300)
    rows = np.arange(300)
    table.loc[0, ["id", "text"]] = HOSTILE, f"{HOSTILE} battery constructor __proto__"
    table.loc[1, "text"] = f"Opening. {FILLER} The zeppelin and the battery. {FILLER} Closing."
    table.loc[2:3, "text"] = (
        "这个电池很好 zeppelin. Batteries! It wasn't very gaudy.",
        "电池坏了, not gaudy. A zeppelinist.",
    )
    table["shop"] = [HOSTILE.replace(";", "") if row >= 290 else LONG_NAME.format(row % 9) for row in rows]
    table["date"] = pd.date_range("2023-01-01", periods=300, freq="2D").strftime("%Y-%m-%d")
    table.assign(age=rows % 50 + 20).to_csv(folder / "reviews.csv", index=False)
    return table


@pytest.fixture(scope="module")
def report(mmreg, reviews):
    model = "model=slda model.response_variance=0.5 model.n_components=5 model.n_sweeps=30 tokenizer.stem=english"
    return mmreg(
        f"{model} data.path=reviews.csv data.by=[shop,date] data.formula=age data.cross_fit=0 data.keep=product",
        "reviews",
    )


@pytest.fixture(scope="module")
def network(mmreg):
    return mmreg("model=sparse_mmsb model.n_components=2 model.n_sweeps=40 evaluation.folds=0", "network")


@pytest.fixture(scope="module")
def model(report):
    return load(report.with_name("model.npz"))


def shown_ids(reader):
    return reader.texts("#documents small > bdi:first-child")


@both_widths
@pytest.mark.parametrize("kind", ["report", "network"])
def test_every_view_is_accessible_and_fits(reader, request, kind, width):
    reader.open(request.getfixturevalue(kind), width=width)
    assert reader.texts("h2")[0] == "In short"
    views = reader.run(
        "return [...document.querySelectorAll('nav a')].filter(a => a.checkVisibility()).map(a => a.hash)"
    )
    assert len(views) == {"report": 10, "network": 7}[kind]
    for view in views:
        reader.click(f"nav [href='{view}']")
        assert reader.has_focus(f"{view} h2")
        assert not reader.scrolls_sideways(), view
    reader.search("battery" if kind == "report" else "3")
    reader.click("#documents .chips a")
    assert reader.has_focus("#topic-title")
    # One check of all the views at once takes a fraction of the time.
    reader.run("document.querySelectorAll('.view').forEach(view => view.classList.add('current'))")
    reader.run("document.getElementById('topic-edit')?.setAttribute('open', '')")
    assert not reader.scrolls_sideways()
    assert reader.faults() == []


@both_widths
def test_from_a_word_to_its_topic_and_through_its_documents_by_keyboard(reader, report, model, width):
    best = model.word_topics("battery").iloc[0]
    reader.open(report, width=width)
    reader.tab_to("#query")
    reader.press("battery", Keys.ENTER)
    assert reader.texts("#found-words .ranking li")[0] == f"{best['name']}{best['share']:.0%}"
    assert {mark.lower() for mark in reader.texts("#documents mark")} <= {"battery", "batteries"}
    reader.tab_to("#found-words a")
    reader.press(Keys.ENTER)
    assert reader.texts("#topic-title") == [f"{best['topic']} {best['name']}"]
    assert reader.texts("#topic-words th") == model.distinctive_words()[best["topic"]]
    reader.tab_to("[name=word-order]")
    reader.press(Keys.ARROW_RIGHT)
    assert reader.texts("#topic-words th") == model.top_words()[best["topic"]]

    reader.tab_to("#within")
    reader.press(Keys.END, *[Keys.BACKSPACE] * 7)
    shares = pd.read_csv(report.with_name("documents.csv"), index_col="id")[f"share: {best['name']}"]
    first = shown_ids(reader)
    assert set(reader.texts("#documents mark")) & set(model.distinctive_words()[best["topic"]])
    reader.tab_to("#next")
    reader.press(Keys.ENTER)
    seen = first + shown_ids(reader)
    assert len(set(seen)) == 2 * len(first)
    assert shares[seen].tolist() == pytest.approx(shares.nlargest(len(seen)).tolist(), abs=0.0101)
    reader.driver.back()
    reader.wait_for(lambda: reader.texts("h2") == ["Results for “battery”"])


def test_search_reads_words_as_the_model_does(reader, report, reviews):
    reader.open(report)
    for query, rows, mark in [
        ("电池", [2, 3], "电池"),
        ("not_gaudy", [2, 3], "wasn't very gaudy"),
        ("ZEPPELIN", [1, 2], "zeppelin"),
        ("zeppelini", [3], "zeppelinist"),
        ("zeppelin*", [1, 2, 3], "zeppelin"),
        ('"the zeppelin" battery', [1], "The zeppelin"),
        ("battery 电池", [2], "Batteries"),
        ("__proto__", [0], "__proto__"),
    ]:
        reader.search(query)
        assert set(shown_ids(reader)) == set(reviews["id"][rows]), query
        assert mark in reader.texts("#documents mark"), query
    reader.search("(.*[\\")
    assert reader.texts("#tally") == ["No document in this file matches."]


def test_a_long_document_opens_at_the_passage_and_can_be_read_whole(reader, report, reviews):
    reader.open(report, '#search?q="the zeppelin"', PHONE)
    [passage] = reader.texts("#documents .text")
    assert ("The zeppelin" in passage, "Opening" in passage, len(passage) < 500) == (True, False, True)
    reader.click("#documents button")
    assert reader.texts("#documents .text") == [reviews["text"][1]]


def test_filters_keep_the_documents_that_match(reader, report, reviews):
    reader.open(report, "#search")
    product = reviews["product"][5]
    reader.click(f"[data-column=product] [value='{product}']")
    reader.one("[data-column=age] input").send_keys("40")
    reader.fill("[data-column=date] label + label input", "2024-01-31")
    wanted = reviews[(reviews["product"] == product) & (reviews.index % 50 >= 20) & (reviews["date"] <= "2024-01-31")]
    assert reader.texts("#tally") == [f"{len(wanted)} documents"]
    assert set(shown_ids(reader)) <= set(wanted["id"])
    reader.click("#clear-filters")
    assert reader.texts("#tally") == ["300 documents"]


def test_tables_sort_and_their_headings_stay_in_view(reader, report):
    reader.open(report, "#topics", PHONE)
    effects = pd.read_csv(report.with_name("topics.csv")).sort_values("effect")["name"].tolist()
    for wanted in effects[::-1], effects:
        reader.click("#topics th:nth-child(3) button")
        assert reader.texts("#topics tbody [data-topic]") == wanted

    reader.click("nav [href='#shares']")
    headings = reader.texts("#shares-1 thead bdi")
    assert len(set(headings)) == len(headings) == 10
    gaps = reader.run("""
        const box = document.querySelector("#shares-1 .scroll");
        box.style.maxHeight = "250px";
        box.scrollTo(400, 100);
        const at = (selector) => box.querySelector(selector).getBoundingClientRect();
        const {left, top} = box.getBoundingClientRect();
        return [box.scrollLeft, box.scrollTop, at("tbody th").left - left, at("thead th:last-child").top - top];
    """)
    assert gaps == pytest.approx([400, 100, 1, 1], abs=1)


def test_edits_are_saved_as_a_file_that_the_command_line_runs(reader, report, model, mmreg):
    name = f"{HOSTILE}: no # [电池]"
    reader.open(report, "#topic-4", PHONE)
    reader.click("#topic-edit summary")
    reader.one("#topic-name").send_keys(name)
    reader.choose("#topic-other", f"1: {model.topic_names_[1]}")
    reader.click("#topic-merge")
    assert reader.texts("#topic-title bdi") == [name]
    reader.click("#topic-edit a")
    reader.tab_to("[aria-label='Pick topic 2']")
    reader.press(Keys.SPACE, Keys.ENTER, Keys.TAB, Keys.ENTER)
    assert reader.texts("#edit-status") == ["1 topic will be dropped."]
    reader.one("[aria-label='Name of topic 0']").send_keys(model.topic_names_[3])
    assert "Two topics would be named" in reader.texts("#edit-problem")[0]
    reader.one("[aria-label='Name of topic 3']").send_keys("0")
    reader.driver.refresh()
    reader.click("#save-edits")
    saved = reader.downloads / "edits.yaml"
    reader.wait_for(lambda: saved.exists() and saved.stat().st_size)
    reader.click("#clear-edits")
    assert reader.one("#edit-file").get_property("value") == ""

    edited = mmreg(
        f"task=edit load=reviews edits={saved} model.n_sweeps=2 data.by=[] data.formula=null data.cross_fit=auto",
        "edited",
    )
    assert load(edited.with_name("model.npz")).topic_names_ == [model.topic_names_[3], name, "0"]
    # Topic 2 is now named 0, so a plain 0 in the next file would mean it.
    reader.open(edited, "#edits")
    reader.one("[aria-label='Name of topic 0']").send_keys("first")
    assert reader.one("#edit-file").get_property("value") == '- rename:\n    00: "first"\n'
    reader.click("#clear-edits")


def test_hostile_text_stays_text(reader, report):
    reader.open(report)
    reader.search(HOSTILE)
    assert shown_ids(reader) == [HOSTILE]
    assert reader.texts("#search-title bdi") == [HOSTILE]
    assert reader.texts("#documents .text")[0].startswith(HOSTILE)
    assert reader.run("return [document.images.length, document.scripts.length]") == [0, 2]
    assert reader.run("return performance.getEntriesByType('resource').length") == 0


def test_with_no_script_all_is_on_one_page(reader, report, model):
    blocked = report.with_name("blocked.html")
    blocked.write_text(re.sub(r"script-src '[^']*'", "script-src 'none'", report.read_text("utf-8")), "utf-8")
    reader.open(blocked, width=PHONE)
    assert {"In short", "The topics", "Topic share by shop", "Trends along date"} < set(reader.texts("h2"))
    assert reader.texts("input, select, button") == []
    assert len(reader.texts("#examples blockquote mark")) > 5
    reader.click(".map [href='#topic-2']")
    assert reader.texts(":target h3") == [f"2 {model.topic_names_[2]}"]
    assert not reader.scrolls_sideways()
    assert reader.faults("#examples") == []


def test_every_view_is_printed(reader, report):
    reader.open(report, "#shares")
    # No driver can read a printed page, so the rules for paper are applied to the screen.
    reader.run("""
        for (const rule of document.styleSheets[0].cssRules) {
            if (rule.media) rule.media.mediaText = rule.media.mediaText === "print" ? "all" : "not all";
        }
    """)
    assert {"In short", "Each topic in its own words", "For the analyst"} < set(reader.texts("h2"))
    assert reader.texts("nav, input, select, textarea") == []


def test_a_networks_nodes_can_be_found(reader, network):
    nodes = pd.read_csv(network.with_name("nodes.csv"), dtype={"id": str})
    reader.open(network, "#search?q=33", PHONE)
    assert reader.texts("#documents b") == ["33"]
    reader.click("#documents .chips a")
    assert reader.texts("#topic-title") == [f"role {nodes.set_index('id')['role']['33']}"]
