"""Finding documents by their words and columns."""

import re

import pandas as pd
from browser.reader import HOSTILE, PHONE


def test_search_reads_words_as_the_model_does(reader, report, reviews):
    reader.open(report)
    for query, rows, mark in [
        ("电池", [2, 3], "电池"),
        ("ZEPPELIN", [1, 2], "zeppelin"),
        ("zeppelini", [3], "zeppelinist"),
        ("zeppelin*", [1, 2, 3], "zeppelin"),
        ('"the zeppelin" battery', [1], "The zeppelin"),
        ("battery 电池", [2], "Batteries"),
        ("__proto__", [0], "__proto__"),
        ("€1", [4], "€1"),
        ("€1,000", [3], "€1,000"),
        ("€1*", [3, 4, 5], "€10"),
    ]:
        reader.search(query)
        assert set(reader.shown_ids()) == set(reviews["id"][rows]), query
        assert mark in reader.texts("#documents mark"), query
    for query in ("(.*[\\", "000"):
        reader.search(query)
        assert reader.texts("#tally") == ["No document in this file matches."]


def test_punctuation_changes_nothing(reader, report, reviews):
    reader.open(report)
    for query in ("zeppelin?", "zeppelin, battery", "battery,zeppelin.", "(‘zeppelin’) - battery!"):
        reader.search(query)
        assert set(reader.shown_ids()) == set(reviews["id"][[1, 2]]), query


def test_a_negation_is_joined_to_its_word(reader, report, reviews):
    reader.open(report)
    for query in ("not gaudy", "not_gaudy", "isn’t very gaudy"):
        reader.search(query)
        assert set(reader.shown_ids()) == set(reviews["id"][[2, 3]]), query
        assert set(reader.texts("#documents mark")) == {"wasn't very gaudy", "not gaudy"}
    reader.search("gaudy no batteries")
    assert reader.shown_ids() == [reviews["id"][4]]


def test_a_word_has_one_count(reader, report, reviews):
    n_documents = reviews["text"].str.contains(r"\bbatter(?:y|ies)\b", case=False).sum()
    reader.open(report, "#search?q=battery")
    assert reader.texts("#tally") == [f"{n_documents} documents"]
    assert re.findall(r"\d+ \w+", reader.texts("#found-words article > small")[0]) == reader.texts("#tally")


def test_a_long_document_opens_at_the_passage_and_can_be_read_whole(reader, report, reviews):
    reader.open(report, '#search?q="the zeppelin"', PHONE)
    [passage] = reader.texts("#documents .text")
    assert ("The zeppelin" in passage, "Opening" in passage, len(passage) < 500) == (True, False, True)
    reader.click("#documents button")
    reader.reload()
    assert reader.texts("#documents .text") == [reviews["text"][1]]


def test_filters_take_several_values_numbers_and_dates(reader, report, reviews):
    reader.open(report, "#search")
    reader.activate("[data-column=label] [value='1']", "[data-column=label] [value='2']")
    wanted = reviews[reviews["label"] <= 2]
    assert reader.texts("#tally") == [f"{len(wanted)} documents"]
    reader.one("[data-column=age] input").send_keys("40")
    reader.fill("[data-column=date] label + label input", "2024-01-31")
    wanted = wanted[(wanted.index % 50 >= 20) & (wanted["date"] <= "2024-01-31")]
    assert reader.texts("#tally") == [f"{len(wanted)} documents"]
    assert set(reader.shown_ids()) <= set(wanted["id"])


def test_a_document_with_no_known_word_is_under_no_topic(reader, report, reviews):
    blank = reviews["id"][6]
    assert pd.read_csv(report.with_name("documents.csv"), index_col="id")["tokens"][blank] == 0
    reader.open(report, f"#search?q={blank}")
    assert (reader.shown_ids(), reader.texts("#documents .chips a")) == ([blank], [])
    for topic in range(5):
        reader.fill("#topic-filter", topic)
        assert reader.shown_ids() == []


def test_hostile_text_stays_text(reader, report):
    reader.load(report)
    reader.search(HOSTILE)
    assert reader.shown_ids() == [HOSTILE]
    assert reader.texts("#search-title bdi") == [HOSTILE]
    assert reader.texts("#documents .text")[0].startswith(HOSTILE)
    assert reader.run("return [document.images.length, document.scripts.length]") == [0, 2]
    assert reader.run("return performance.getEntriesByType('resource').length") == 0


def test_a_sample_says_that_it_is_one(reader, sampled):
    reader.open(sampled, "#search")
    assert reader.texts("#tally") == ["40 documents"]
    assert reader.texts("#browser .note b") == ["a sample of 40 of the 300 documents"]
    reader.search("battery")
    assert reader.texts("#found-words article > small")[0].startswith(f"In {reader.texts('#tally')[0]} of this file")


def test_without_texts_words_and_topics_are_still_found(reader, private, reviews):
    reader.open(private, "#search?q=battery?")
    assert reader.texts("#found-words article > small")[0].startswith("Counted")
    reader.click("#found-words a")
    assert "battery" in reader.texts("#topic-words th")
    assert reader.texts("#documents li, [data-column], blockquote") == []
    reader.search("zeppelin")
    assert reader.texts("#found-words article") == []
    assert reviews["id"][5] not in private.read_text("utf-8")
