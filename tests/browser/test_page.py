"""The page as a whole: by keyboard, on a phone, on paper and with no script."""

import re

import pandas as pd
import pytest
from browser.reader import PHONE
from selenium.webdriver import Keys


@pytest.mark.parametrize("kind", ["report", "network"])
def test_every_view_is_accessible_and_fits(reader, request, kind):
    reader.load(request.getfixturevalue(kind), width=reader.own_width)
    assert reader.texts("h2")[0] == "In short"
    views = reader.run(
        "return [...document.querySelectorAll('nav a')].filter(a => a.checkVisibility()).map(a => a.hash)"
    )
    assert len(views) == {"report": 11, "network": 7}[kind]
    for view in views:
        reader.activate(f"nav [href='{view}']")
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


def test_from_a_word_to_its_topic_and_through_its_documents_by_keyboard(reader, report, model):
    best = model.word_topics("battery").iloc[0]
    reader.load(report, width=reader.own_width)
    reader.tab_to("#query")
    reader.press("battery", Keys.ENTER)
    assert reader.texts("#found-words .ranking li")[0] == f"{best['name']}{best['share']:.0%}"
    assert {mark.lower() for mark in reader.texts("#documents mark")} <= {"battery", "batteries"}
    reader.tab_to("#found-words a")
    reader.press(Keys.ENTER)
    assert reader.texts("#topic-title bdi") == [best["name"]]
    assert reader.texts("#topic-words th") == model.distinctive_words()[best["topic"]]
    reader.tab_to("[name=word-order]")
    reader.press(Keys.ARROW_RIGHT)
    assert reader.texts("#topic-words th") == model.top_words()[best["topic"]]

    reader.tab_to("#within")
    reader.press(Keys.END, *[Keys.BACKSPACE] * 7)
    shares = pd.read_csv(report.with_name("documents.csv"), index_col="id")[f"share: {best['name']}"]
    first = reader.shown_ids()
    assert set(reader.texts("#documents mark")) & set(model.distinctive_words()[best["topic"]])
    reader.tab_to("#documents a")
    reader.run("[...document.querySelectorAll('#documents a')].at(-1).focus()")
    reader.tab_to("#pager .next")
    reader.press(Keys.ENTER)
    seen = first + reader.shown_ids()
    assert len(set(seen)) == 2 * len(first)
    assert shares[seen].tolist() == pytest.approx(shares.nlargest(len(seen)).tolist(), abs=0.0101)
    reader.back()
    assert reader.texts("h2") == ["Results for “battery”"]


def test_tables_sort_and_their_headings_stay_in_view(reader, report):
    reader.load(report, "#topics", PHONE)
    effects = pd.read_csv(report.with_name("topics.csv")).sort_values("effect")["name"].tolist()
    for wanted in effects[::-1], effects:
        reader.click("#topics th:nth-child(4) button")
        assert reader.texts("#topics tbody [data-topic]") == wanted

    reader.click("nav [href='#shares']")
    headings = reader.texts("#shares-2 thead bdi")
    assert len(set(headings)) == len(headings) == 10
    gaps = reader.run("""
        const box = document.querySelector("#shares-2 .scroll");
        box.style.maxHeight = "250px";
        box.scrollTo(400, 100);
        const at = (selector) => box.querySelector(selector).getBoundingClientRect();
        const {left, top} = box.getBoundingClientRect();
        return [box.scrollLeft, box.scrollTop, at("tbody th").left - left, at("thead th:last-child").top - top];
    """)
    assert gaps == pytest.approx([400, 100, 1, 1], abs=1)


def test_with_no_script_all_is_on_one_page(reader, report, model):
    blocked = report.with_name("blocked.html")
    blocked.write_text(re.sub(r"script-src '[^']*'", "script-src 'none'", report.read_text("utf-8")), "utf-8")
    reader.open(blocked, width=PHONE)
    assert {"In short", "The topics", "Topic share by shop", "Trends along date"} < set(reader.texts("h2"))
    assert reader.texts("input, select, button") == []
    assert len(reader.texts("#examples blockquote mark")) > 5
    reader.click(".map [href='#topic-2']")
    assert reader.texts(":target h3 bdi") == [model.topic_names_[2]]
    assert not reader.scrolls_sideways()
    assert reader.faults("#examples") == []


def test_every_view_is_printed(reader, report):
    reader.load(report, "#shares")
    # No driver can read a printed page, so the rules for paper are applied to the screen.
    reader.run("""
        for (const rule of document.styleSheets[0].cssRules) {
            if (rule.media) rule.media.mediaText = rule.media.mediaText === "print" ? "all" : "not all";
        }
    """)
    assert {"In short", "Each topic in its own words", "For the analyst"} < set(reader.texts("h2"))
    assert reader.texts("nav, input, select, textarea") == []
