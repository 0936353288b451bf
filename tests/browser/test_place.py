"""A view's state is in its address, so that Back, a reload and a link all lead to the same place."""

import pytest
from browser.reader import DESKTOP, PHONE

PLACE = """
    const top = (selector) => Math.round(document.querySelector(selector).getBoundingClientRect().top);
    return [top(arguments[0]), Math.round(scrollY)];
"""


def test_a_filtered_search_is_the_same_after_leaving_the_page(reader, report, reviews):
    reader.load(report, "#search?q=battery")
    everything = reader.texts("#tally")
    reader.click("[data-column=label] [value='1']")
    filtered = reader.texts("#tally, #documents small")
    assert filtered[:1] != everything
    reader.driver.get("about:blank")
    reader.driver.back()
    reader.wait_for(lambda: reader.texts("#tally"))
    assert reader.texts("#tally, #documents small") == filtered
    assert reader.texts("[data-column] label:has(:checked) bdi") == ["1"]


def test_back_returns_to_the_page_of_a_topics_documents(reader, report):
    reader.open(report, "#topic-0", PHONE)
    reader.activate("#pager .next", "#pager .next", "#pager .next")
    before = (reader.shown_ids(), reader.run(PLACE, "#documents"))
    reader.activate("#documents .chips a:not([href='#topic-0'])")
    assert reader.texts("#page")[0].startswith("Page 1 of")
    reader.back()
    assert reader.texts("#page")[0].startswith("Page 4 of")
    assert (reader.shown_ids(), reader.run(PLACE, "#documents")) == before


def test_back_and_a_reload_return_to_the_place_far_down_a_view(reader, report):
    reader.open(report, "#trends", PHONE)
    last = "#trends details:last-of-type dl"
    reader.activate("#trends details:last-of-type summary")
    reader.run("document.querySelector(arguments[0]).scrollIntoView()", last)
    before = reader.run(PLACE, last)
    assert before[1] > 800
    reader.activate("#trends figure a")
    assert reader.run("return scrollY") == 0
    reader.back()
    assert reader.run(PLACE, last) == pytest.approx(before, abs=1)
    reader.reload()
    assert reader.run(PLACE, last) == pytest.approx(before, abs=1)


def test_a_link_leads_to_the_same_place_at_another_width(reader, report):
    reader.open(report, "#shares", PHONE)
    heading = "#shares-2 h2"
    reader.run("document.querySelector(arguments[0]).scrollIntoView()", heading)
    _, on_a_phone = reader.run(PLACE, heading)
    reader.wait_for(lambda: "at=" in reader.run("return location.hash"))
    reader.load(report, reader.run("return location.hash"), DESKTOP)
    top, on_a_desktop = reader.run(PLACE, heading)
    assert top == pytest.approx(0, abs=1)
    assert abs(on_a_phone - on_a_desktop) > 50


def test_a_tables_order_and_sideways_place_are_in_the_address(reader, report):
    reader.open(report, "#shares", PHONE)
    names = "#shares-2 tbody th"
    unsorted = reader.texts(names)
    reader.activate("#shares-2 th button", "#shares-2 .more-columns")
    assert reader.texts(names) == sorted(unsorted) != unsorted
    reader.wait_for(lambda: "boxes=" in reader.run("return location.hash"))
    reader.load(report, reader.run("return location.hash"), PHONE)
    assert reader.texts(names) == sorted(unsorted)
    assert reader.run("return document.querySelector('#shares-2 .scroll').scrollLeft") > 100
    reader.activate("nav [href='#shares']")
    assert reader.texts(names) == unsorted


def test_a_searchs_filters_stay_with_it_and_are_all_cleared(reader, report):
    reader.open(report, "#topic-0")
    unfiltered = reader.texts("#tally")
    reader.open(report, "#search?topic=1&is.label=1&from.age=99")
    assert reader.texts("#tally") == ["No document in this file matches."]
    reader.activate("nav [href='#findings']", "#findings [href='#topic-0']")
    assert (reader.texts("#tally"), reader.texts("#clear-filters button")) == (unfiltered, [])
    reader.back()
    reader.back()
    assert reader.one("#topic-filter").get_property("value") == "1"
    reader.click("#clear-filters button")
    assert (reader.texts("#tally"), reader.one("#topic-filter").get_property("value")) == (["300 documents"], "")


def test_an_address_that_makes_no_sense_still_shows_a_view(reader, report):
    reader.open(report, "#search?page=999&at=x&open=z&boxes=__&sort1=99&node=3")
    assert reader.texts("#page") == ["Page 30 of 30"]
    reader.open(report, "#topics?sort1=x&sort2=1.5")
    assert len(reader.texts("#topics tbody tr")) == 5
    reader.open(report, "#topic-99")
    assert "The topics" in reader.texts("h2")
