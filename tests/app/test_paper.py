import gzip
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy import stats

from mmreg.app.studies.paper.corpora import find_reviews
from mmreg.app.studies.paper.results import tables_of

QUICK = "task=paper paper.quick=true"


def test_quick_mode_makes_every_table_and_figure(mmreg):
    run = mmreg(QUICK)
    scores = run.table("scores")
    settings = scores.groupby("experiment")["setting"].unique().map(list).to_dict()
    assert settings == {
        "table1": ["none"],
        "table2": ["none", "word 0.5"],
        "table3": ["words alone", "none", "word 0.5"],
        "table4": ["none", "doc 0.2"],
        "figure4": ["none", "word 0.5", "word 0.2"],
        "figure6": ["none", "doc 0.5", "doc 0.2"],
    }
    # For each preset, the tables share their 2 unregularized folds and the figures their 2 values of K.
    assert len(list(Path("out/runs").iterdir())) == len(scores) - 8
    assert Path("out/tables.md").read_text("utf-8").count("## Table") == 4
    for name in ("figure4-paper", "figure4-defaults", "figure6-paper", "figure6-defaults"):
        assert imread(f"out/{name}.png").std() > 0


def test_a_restart_runs_only_what_is_missing(mmreg):
    line = f"{QUICK} paper.experiments=table2 paper.recipes=paper"
    first = mmreg(line, folder=None)
    before = pd.read_csv("outputs/paper-quick/scores.csv").drop(columns="cpu_seconds")
    min(Path("outputs/paper-quick/runs").iterdir()).unlink()
    second = mmreg(line, folder=None)
    assert "4 new, 0 already done" in first.out
    assert "1 new, 3 already done" in second.out
    pd.testing.assert_frame_equal(pd.read_csv("outputs/paper-quick/scores.csv").drop(columns="cpu_seconds"), before)


def test_an_experiments_config_gives_the_commands_scores(mmreg):
    scores = mmreg(f"{QUICK} paper.experiments=table4 paper.recipes=paper").table("scores")
    mmreg("-m +experiment=table4 model=paper_slda data.path=reviews.csv model.n_sweeps=15 evaluation.folds=2", "sweep")
    folds = pd.concat([pd.read_csv(f"sweep/{job}/folds.csv") for job in (0, 1)]).sort_values("fold", kind="stable")
    for name in ("mse", "ridge_mse", "perplexity"):
        assert scores[name].tolist() == pytest.approx(folds[name].tolist())


@pytest.fixture
def downloads(reviews):
    """The generated reviews, laid out as the makers' archives unpack."""
    lines = []
    for number, (text, stars) in enumerate(zip(reviews["text"], reviews["label"], strict=True)):
        path = Path("données/txt_sentoken", "pos" if stars > 3 else "neg", f"cv{number:03}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        counts = " ".join(f"{word}:{count}" for word, count in Counter(text.lower().split()).items())
        lines.append(f"{counts} café:2 a_pair:1 #label#:{stars}.0\n")
    Path("données/processed_stars/dvd").mkdir(parents=True)
    Path("données/processed_stars/dvd/all_balanced.review").write_text("".join(lines), "latin-1")
    return "données"


def test_the_downloads_may_be_linked_and_littered(downloads, reviews):
    Path("data/__MACOSX/txt_sentoken").mkdir(parents=True)
    Path("data/linked").symlink_to(Path(downloads).absolute())
    Path(downloads, "txt_sentoken/notes.txt").write_text("Unpacked on Monday.")
    with Path(downloads, "processed_stars/dvd/all_balanced.review").open("a", encoding="utf-8") as stream:
        stream.write("voilà:1 good:1 #label#:4.0\n")
    found = find_reviews("data", ["dvd", "movies"])
    assert (len(found["movies"].targets), len(found["dvd"].targets)) == (len(reviews), len(reviews) + 1)


def test_the_makers_downloads_are_found_and_read(mmreg, downloads, reviews):
    found = find_reviews(downloads, ["dvd", "movies"])
    assert dict(zip(found["movies"].documents, found["movies"].targets, strict=True)) == dict(
        zip(reviews["text"], reviews["label"] > 3, strict=True)
    )
    assert found["dvd"].targets.tolist() == reviews["label"].tolist()
    assert found["dvd"].documents[0] == sorted([*reviews["text"][0].lower().split(), "café", "café"])

    line = f"{QUICK} paper.data={downloads} paper.experiments=table2 paper.recipes=paper"
    run = mmreg(f"{line} paper.corpora=[dvd,movies]")
    assert run.table("scores").groupby("corpus")["mse"].count().tolist() == [4, 4]
    assert "| dvd | published | 2.042 | 2.003 | -0.039 |" in Path("out/tables.md").read_text("utf-8")

    next(Path(downloads).glob("*/pos/*")).write_text("changed", "utf-8")
    assert "4 new, 0 already done" in mmreg(f"{line} paper.corpora=movies").out
    assert "has no books corpus" in mmreg(line, status=1).err


def test_real_corpora_are_found(data_folder):
    sample = gzip.decompress((data_folder / "corpora/amazon_books_processed_stars.train.gz").read_bytes())
    Path("books").mkdir()
    Path("books/all_balanced.review").write_bytes(sample)
    books = find_reviews(".", ["books"])["books"]
    assert (len(books.targets), sum(map(len, books.documents))) == (1101, 168_511)
    found = find_reviews(str(data_folder), ["books", "movies"])
    assert [(len(each.targets), set(each.targets)) for each in found.values()] == [(2000, {1, 2, 4, 5}), (2000, {0, 1})]


def test_a_change_is_paired_by_fold():
    none = np.array([1.0, 2.0, 3.0])
    word = np.array([0.9, 1.88, 2.89])
    columns = {"setting": ["none"] * 3 + ["word 0.5"] * 3, "fold": [0, 1, 2, 2, 1, 0], "mse": [*none, *word[::-1]]}
    [table] = tables_of(pd.DataFrame(columns).assign(experiment="table2", recipe="paper", corpus="dvd", ridge_mse=1))
    margin = stats.t.ppf(0.975, 2) * (word - none).std(ddof=1) * np.sqrt(1 / 3 + 1 / 2)
    assert table.cells["change"].tolist() == ["-0.039", f"-0.110 ± {margin:.3f} *"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("task=paper", "Set paper.data"),
        ("task=paper paper.data=nowhere", "nowhere"),
        (f"{QUICK} paper.experiments=table9", "table1"),
        (f"{QUICK} paper.recipes=[]", "paper.recipes"),
        (f"{QUICK} model.n_sweeps=5", "model.n_sweeps=5 would do nothing"),
    ],
)
def test_bad_settings_are_refused(mmreg, line, message):
    assert message in mmreg(line, status=1).err
