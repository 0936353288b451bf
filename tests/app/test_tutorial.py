import re
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from regularizers.planted import planted

DOCS = Path(__file__).parents[2] / "docs"
TUTORIAL = (DOCS / "start/reviews.md").read_text("utf-8")


def blocks(language, page=TUTORIAL):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_pictures_exist():
    pictures = set(re.findall(r"/images/(.+?)\)", TUTORIAL))
    assert pictures == {path.name for path in DOCS.glob("images/tutorial-*")} != set()


def test_the_commands_on_short_texts_lead_to_a_class_for_each(mmreg):
    """On generated texts, and by their words, so that nothing is downloaded."""
    page = (DOCS / "start/short-texts.md").read_text("utf-8")
    data = planted(own_words=0.8)
    Path("title_StackOverflow.txt").write_text("\n".join(data.texts) + "\n")
    Path("label_StackOverflow.txt").write_text("".join(f"{number + 1}\n" for number in data.classes))
    Path("new.csv").write_text(f"text\n{data.texts[2]}\n")
    Path("convert.py").write_text(*blocks("python", page))
    runpy.run_path("convert.py")
    for block in blocks("sh", page):
        line = re.sub(r"\S+encoder=\S+|\\\n", "", block.partition("python -m mmreg ")[2])
        run = mmreg(line.replace("n_components=20", "n_components=4 model.n_sweeps=30"), None)
        assert ("Pooled over the seeds" in run.out) == line.startswith("-m")
    assert (
        pd.read_csv("coded/documents.csv")["class"] == [f"tag {number + 1}" for number in data.classes]
    ).mean() > 0.9
    assert pd.read_csv("sorted/predictions.csv")["class"].tolist() == ["tag 3"]


def test_the_commands_lead_to_named_complaints_and_an_explanation(mmreg, data_folder):
    # The publisher's layout, with every complaint and a tenth of the other reviews.
    reviews = pd.read_json(data_folder / "corpora/clothing_reviews.jsonl.gz", lines=True).set_index("id")
    reviews = reviews[(reviews["label"] <= 2) | (reviews.index % 10 == 0)].rename_axis(None)
    published = reviews.rename(columns={"text": "Review Text", "label": "Rating", "department": "Department Name"})
    published.to_csv("Womens Clothing E-Commerce Reviews.csv")
    Path("convert.py").write_text(*blocks("python"))
    runpy.run_path("convert.py")
    ratings, complaints, rename, explain, predict = (
        block.replace("\\\n", "").removeprefix("python -m mmreg ") for block in blocks("sh")
    )

    scored = mmreg(f"{ratings} model.n_sweeps=60 model.response_variance=0.3", "ratings").metrics
    assert scored["mse"] < 0.8 * scored["mean_baseline_mse"]
    found = mmreg(f"{complaints} model.n_sweeps=300", "complaints")
    assert len(found.table("documents")) == 2370

    # A shorter run has other default names. As the tutorial says, the command refuses those, and the reader edits them.
    topics = found.table("topics").set_index("name")["distinctive_words"].str.split(", ")
    Path("names.yaml").write_text(*blocks("yaml"))
    wishes = yaml.safe_load(*blocks("yaml"))
    edited = {}
    if not set(wishes) <= set(topics.index):
        assert topics.index[0] in mmreg(rename, None, status=1).err
        assert list(found.table("topics")["name"]) == list(topics.index)
    for old, new in wishes.items():
        overlap = topics.map(set(old.split()).intersection).map(len)
        if overlap.max() >= 2:
            edited[overlap.idxmax()] = new
    Path("names.yaml").write_text(yaml.safe_dump(edited))
    mmreg(rename, None)
    named = {"wrong size", "thin or see-through", "colour not as pictured", "ruined in the wash"}
    shares = found.table("shares")
    assert named <= set(shares["name"])
    assert shares[shares["name"] == "wrong size"]["share"].between(0.1, 0.3).all()
    assert all(name in Path("complaints/report.html").read_text("utf-8") for name in named)

    lines = mmreg(explain, None).out.splitlines()
    assert "shrank" in "".join(lines[1:-2])
    assert float(lines[-2].split()[0]) < float(lines[0].split()[0])
    assert "wrong size" in set(mmreg(predict, "lukewarm").table("predictions")["topic_name"])


@pytest.mark.pictures
def test_the_survey_s_commands_find_that_worry_turns_answers_to_jobs_and_taxes(mmreg, data_folder):
    page = (DOCS / "start/survey.md").read_text("utf-8")
    shutil.copy(data_folder / "corpora/gadarian.csv", ".")
    fit, rename = (block.removeprefix("python -m mmreg ") for block in blocks("sh", page))
    assert "came back only loosely" in mmreg(fit, None).out
    mmreg(rename, None)
    words = pd.read_csv("worry/topic_words.csv").query("word == 'taxes'")
    name = words["name"][words["tokens"].idxmax()]
    effects = pd.read_csv("worry/effects.csv").set_index(["name", "term"]).loc[name]
    assert name in rename
    assert effects["differs"]["treatment"]
    assert effects["lower"]["treatment"] < 1 / 3 < effects["upper"]["treatment"]
    assert 0 < effects["estimate"]["pid_rep"] < effects["estimate"]["treatment"]
    assert Path("worry/contrasts.pdf").is_file()

    Path("seeds.py").write_text(blocks("python", page)[0].replace("range(5)", "range(1, 2)"))
    other_seed = runpy.run_path("seeds.py")["effects"].query("term == 'treatment'")
    assert other_seed["lower"].max() > 0.1
