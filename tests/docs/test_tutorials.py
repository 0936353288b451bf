"""On their real data, the tutorials' commands lead to what the tutorials say."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from docs.pages import ROOT, blocks_of, mmreg_arguments

REVIEWS = ROOT / "docs/start/reviews.md"
SURVEY = ROOT / "docs/start/survey.md"


def only_block(page, language):
    [block] = [block for block in blocks_of(page) if block.language == language]
    return block


def commands_of(page):
    shell_blocks = [block for block in blocks_of(page) if block.language == "sh"]
    return [mmreg_arguments(words) for block in shell_blocks for words in block.commands()]


def write_published_reviews(data_folder):
    """The publisher's layout, with every complaint and a tenth of the other reviews."""
    reviews = pd.read_json(data_folder / "corpora/clothing_reviews.jsonl.gz", lines=True).set_index("id")
    reviews = reviews[(reviews["label"] <= 2) | (reviews.index % 10 == 0)].rename_axis(None)
    published = reviews.rename(columns={"text": "Review Text", "label": "Rating", "department": "Department Name"})
    published.to_csv("Womens Clothing E-Commerce Reviews.csv")


def name_the_complaints(reader, rename):
    """A shorter run has other default names. As the tutorial says, the command refuses, and the reader edits them."""
    topics = pd.read_csv("complaints/topics.csv").set_index("name")["distinctive_words"].str.split(", ")
    names_file = only_block(REVIEWS, "yaml").code
    Path("names.yaml").write_text(names_file)
    wishes = yaml.safe_load(names_file)
    if not set(wishes) <= set(topics.index):
        assert topics.index[0] in reader.run_mmreg(rename, status=1)
        assert list(pd.read_csv("complaints/topics.csv")["name"]) == list(topics.index)
    edited = {}
    for old, new in wishes.items():
        overlap = topics.map(set(re.findall(r"\w+", old)).intersection).map(len)
        if overlap.max() >= 2:
            edited[overlap.idxmax()] = new
    Path("names.yaml").write_text(yaml.safe_dump(edited))
    reader.run_mmreg(rename)


def test_the_reviews_lead_to_named_complaints_and_an_explanation(data_folder, reader):
    write_published_reviews(data_folder)
    reader.run_python(only_block(REVIEWS, "python"))
    ratings, complaints, rename, explain, predict = commands_of(REVIEWS)

    reader.run_mmreg([*ratings, "model.n_sweeps=60", "model.response_variance=0.3"])
    scores = json.loads(Path("ratings/metrics.json").read_text())
    assert scores["mse"] < 0.8 * scores["mean_baseline_mse"]
    reader.run_mmreg([*complaints, "model.n_sweeps=300"])
    assert len(pd.read_csv("complaints/documents.csv")) == 2370

    name_the_complaints(reader, rename)
    named = {"wrong size", "thin or see-through", "colour not as pictured", "ruined in the wash"}
    shares = pd.read_csv("complaints/shares.csv")
    assert named <= set(shares["name"])
    assert shares[shares["name"] == "wrong size"]["share"].between(0.1, 0.3).all()
    report = Path("complaints/report.html").read_text("utf-8")
    assert all(name in report for name in named)

    lines = reader.run_mmreg(explain).splitlines()
    baseline, *topics, prediction = [line for line in lines if not line.startswith(("Ignored", "Unknown"))]
    assert "shrank" in "".join(topics)
    assert float(prediction.split()[0]) < float(baseline.split()[0])
    reader.run_mmreg(predict)
    assert "wrong size" in set(pd.read_csv("lukewarm/predictions.csv")["topic_name"])


@pytest.mark.pictures
def test_the_survey_finds_that_worry_turns_answers_to_jobs_and_taxes(data_folder, reader):
    shutil.copy(data_folder / "corpora/gadarian.csv", ".")
    fit, rename = commands_of(SURVEY)
    assert "cross-fitted in 5 folds" in reader.run_mmreg(fit)
    reader.run_mmreg(rename)
    words = pd.read_csv("worry/topic_words.csv").query("word == 'taxes'")
    name = words["name"][words["tokens"].idxmax()]
    effects = pd.read_csv("worry/effects.csv").set_index(["name", "term"]).loc[name]
    assert name in " ".join(rename)
    assert effects["differs"]["treatment"]
    assert effects["lower"]["treatment"] < 1 / 3 < effects["upper"]["treatment"]
    assert 0 < effects["estimate"]["pid_rep"] < effects["estimate"]["treatment"]
    assert Path("worry/contrasts.pdf").is_file()

    seeds = only_block(SURVEY, "python")
    reader.run_python(seeds.with_code(seeds.code.replace("range(5)", "range(1, 2)")))
    assert reader.names["effects"].query("term == 'treatment'")["lower"].max() > 0.1
