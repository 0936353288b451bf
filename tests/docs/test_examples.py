"""Every page's code runs. A new page is found by itself."""

from pathlib import Path

import pandas as pd
import pytest

from docs.example_files import SHORT_TEXTS
from docs.pages import PAGES, ROOT, blocks_of, name_of
from docs.reader import SHELLS

BLOCKS = [block for page in PAGES for block in blocks_of(page)]


def every_title_has_its_class(reader):
    tags = [f"tag {number + 1}" for number in SHORT_TEXTS.classes]
    assert (pd.read_csv("coded/documents.csv")["class"] == tags).mean() > 0.9
    assert pd.read_csv("sorted/predictions.csv")["class"].tolist() == ["tag 3"]
    assert any("Comparison of 6 runs" in output for output in reader.printed)


def a_name_outlasts_edits_and_an_update(reader):
    assert reader.names["later"].topic_names_[0] == "both"


PROMISES = {
    "docs/start/short-texts.md": every_title_has_its_class,
    "docs/how-to/editing.md": a_name_outlasts_edits_and_an_update,
}
"""What a page says will come of its examples, where generated data can show that."""


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page)], ids=name_of)
def test_the_code_runs(page, reader):
    reader.follow(page)
    if promise := PROMISES.get(name_of(page)):
        promise(reader)


def test_the_promises_belong_to_pages():
    assert set(PROMISES) <= set(map(name_of, PAGES))


def test_no_block_is_passed_over_by_accident():
    for block in BLOCKS:
        assert block.mark in (None, "not run", "file", "quotes"), block.place
        assert block.mark or block.language in ("python", "text", *SHELLS), block.place
    for page in PAGES:
        assert page.read_text("utf-8").count("```") == 2 * len(blocks_of(page)), name_of(page)


def test_quoted_files_are_quoted_exactly():
    quotes = [block for block in BLOCKS if block.mark == "quotes"]
    assert quotes
    for block in quotes:
        assert block.code in (ROOT / block.detail).read_text("utf-8"), block.place


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```python\nimport mmreg\nmmreg.LDA(topics=3)\n```", "topics"),
        ("```sh\npython -m mmreg data.path=absent.csv\n```", "absent.csv"),
        ("<!-- not run: a server -->\n```sh\npython -m mmreg model.n_topics=3\n```", "n_topics"),
        ("```sh\nmlflow ui\n```", "not run"),
    ],
)
def test_a_broken_example_is_caught(text, complaint, reader, monkeypatch):
    page = Path("page.md").resolve()
    page.write_text(text)
    monkeypatch.setattr("docs.pages.ROOT", page.parent)
    with pytest.raises((AssertionError, TypeError, pytest.fail.Exception), match=complaint):
        reader.follow(page)
