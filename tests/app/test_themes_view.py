"""What the report's first view says, after a fit and after what follows one. tests/browser drives its script."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mmreg import load
from mmreg.app.report import document_map

ROW = re.compile(r'<tr data-node=.\{"id": (-?\d+),[^}]*"size": (\d+)')


def first_view(run):
    page = (run.folder / "report.html").read_text("utf-8")
    return html.unescape(re.search(r"<section .*?</section>", page, re.S)[0])


def test_the_report_opens_on_the_counts_of_the_tree_after_an_edit_and_an_update(fit, mmreg):
    runs = [
        fit("evaluation.folds=0"),
        mmreg("task=edit load=out 'edits=[{merge: [0, 1]}]'", "edited"),
        mmreg("task=update load=edited data.path=reviews.csv evaluation.folds=0", "updated"),
    ]
    for run in runs:
        tree = run.table("tree")
        n_strays = run.table("documents")["topic"].isna().sum()
        shown = {int(node): int(size) for node, size in ROW.findall(first_view(run))}
        assert shown == dict(zip(tree["node"], tree["documents"], strict=True)) | {-1: n_strays}


def test_a_report_without_texts_has_the_tree_but_no_quote_or_map(fit, reviews):
    view = first_view(fit("evaluation.folds=0 report.texts=false"))
    assert len(ROW.findall(view)) > 4
    assert "<q" not in view
    assert "themes-map" not in view
    assert "read some texts" not in view
    assert "<q" in first_view(fit("evaluation.folds=0"))


def test_noise_is_said_to_have_no_themes(mmreg):
    words = [f"{first}a{second}o" for first in "bcdfghjklm" for second in "bcdfghjklm"]
    texts = [" ".join(each) for each in np.random.default_rng(0).choice(words, (200, 12))]
    pd.DataFrame({"text": texts}).to_csv("noise.csv", index=False)
    run = mmreg("data.path=noise.csv model.n_components=auto model.n_sweeps=10 evaluation.folds=0")
    assert not load("out/model.npz").choice_.has_structure
    assert "No themes were found" in first_view(run)
    assert not ROW.findall(first_view(run))


@pytest.mark.pictures
def test_the_map_keeps_themes_together_even_if_their_texts_are_copies():
    themes = np.arange(30) % 3
    places = document_map.places([np.eye(3)[themes]], sparse.csr_array(np.ones((30, 2))))
    distances = np.linalg.norm(places[:, None] - places, axis=2) + 9 * np.eye(30)
    np.testing.assert_array_equal(themes[distances.argmin(axis=1)], themes)
