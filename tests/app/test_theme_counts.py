"""Counts of documents by theme and group, and what the terminal says of the themes."""

import re

import numpy as np
import pandas as pd
import pytest

from mmreg.app.columns import likely_ids
from mmreg.app.report import role_sizes
from mmreg.data.corpus import Corpus


@pytest.fixture
def channels(reviews):
    reviews["channel"] = np.resize(["app", "web", "app", "phone", "web", "app"], len(reviews))
    reviews.loc[:1, "channel"] = "fax"
    reviews.loc[2, "text"] = ""
    reviews.rename(columns={"id": "Ticket ID"}).to_csv("reviews.csv", index=False)
    return reviews["channel"]


def first_level(run):
    counts = run.table("theme_counts").query("level == 1")
    return counts.pivot(index="name", columns="group", values="documents")


def test_counts_are_those_of_the_documents_after_a_fit_a_renaming_and_a_prediction(fit, mmreg, channels):
    run = fit("data.by=channel")
    assert "add 'data.id=Ticket ID'" in run.out
    listed = run.out.partition("\nTopics")[2].partition("Each document")[0]
    in_terminal = [int(n) for n in re.findall(r"(\d+) \(\d+\.\d%\)", listed)]
    assert in_terminal == sorted(run.table("topics")["documents"], reverse=True)

    branch = run.table("tree")["node"][0]
    renamed = mmreg(f"task=rename load=out/model.npz 'names={{{branch}: mine}}'", folder=None)
    assert run.table("topics")["typical_text"][0][:30] in renamed.out
    new = mmreg("task=predict load=out/model.npz data.path=reviews.csv data.by=channel", folder="new")
    for outcome, rows in (run, "documents"), (new, "predictions"):
        found = first_level(outcome)
        expected = pd.crosstab(outcome.table(rows)["level_1_name"], channels)
        assert found.loc[expected.index].to_dict() == expected.to_dict()
        assert found.sum().to_dict() == channels.value_counts().to_dict()
        assert found.loc["(no theme: blank or non-answer)"].sum() == 1
    n = first_level(run).loc["mine", "app"]
    cell = f'mine</bdi></th>\\s*<td class="figure">{n} <small>\\({n / (channels == "app").sum():.1%}\\)'
    assert re.search(cell, (run.folder / "report.html").read_text())


def test_a_rare_group_cant_be_worked_out_from_the_others(fit, channels):
    run = fit("data.by=channel report.texts=false")
    sizes = channels.value_counts()
    pooled = {"app": sizes["app"], "web": sizes["web"], "(small groups)": sizes["fax"] + sizes["phone"]}
    assert first_level(run).sum().to_dict() == pooled
    assert "fax" not in (run.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("name", "cells", "is_suggested"),
    [
        ("ResponseId", "abc", True),
        ("case_no.", "abc", True),
        ("Ticket #", "abc", True),
        ("Agent ID", "aab", False),
        ("Paid", "abc", False),
    ],
)
def test_a_column_of_ids_is_suggested(name, cells, is_suggested):
    corpus = Corpus(list("123"), list("xyz"), columns=pd.DataFrame({name: list(cells)}), id_column=None)
    assert likely_ids(corpus) == (name if is_suggested else None)


def test_the_slide_of_roles_counts_every_node():
    roles = pd.DataFrame({"name": [f"role {k}" for k in range(20)], "nodes": range(1, 21), "best_connected": "a, b"})
    bars = role_sizes.for_page(roles)["chart"]["bars"]
    assert (bars[0]["name"], bars[0]["figure"]) == ("role 19: a, b", "9.5% (20)")
    assert (bars[-1]["name"], bars[-1]["size"]) == ("5 smaller roles", 15)
