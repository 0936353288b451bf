"""How often groups, trends and effects find something in a column of pure chance, and how often their intervals hold.

Usage: python benchmarks/false_findings.py [CELL ...] [--draws 400] [--refits 100] [--sources ...], with
MMREG_DATA set.

A draw gives each independent unit a random value, which all its rows share. A finding is false if any row of the table
`differs`. The true share of any group is that of the whole corpus, and every true difference is zero.
"""

import argparse
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import mmreg
from mmreg.evaluation.covariates import Covariates
from mmreg.evaluation.effects import Effects
from mmreg.evaluation.intervals import Sample
from mmreg.evaluation.shares import shares_by_group
from mmreg.evaluation.trends import trend
from mmreg.topics.effects import training_shares

UNSEEN = ("plain", "passages", "copies", "near-copies", "clusters", "few-clusters")
SEEN = ("dmr", "slda", "labels")
SOURCES = ("two-groups", "small-groups", "trend", "effect", "small-categories", "spline")
UNEVEN = (0.02, 0.03, 0.05, 0.1, 0.2, 0.6)
PREFIXES = ("", "RT @ann: ", "RT @bob: ", "Fwd: ")


class Case(NamedTuple):
    texts: Any
    owners: np.ndarray
    """Each row's true unit, which the estimator isn't told unless it is `cluster_by`."""
    cluster_by: np.ndarray | None = None


def read(name: str) -> pd.DataFrame:
    return pd.read_json(Path(os.environ["MMREG_DATA"], "corpora", f"{name}.jsonl.gz"), lines=True)


def case_of(cell: str, articles: pd.DataFrame) -> Case:
    """`articles` have a `text` and a `label`, and are in random order."""
    first = articles[:80].reset_index(drop=True)
    if cell == "passages":
        passages = mmreg.cut_into_passages(first, n_words=15)
        return Case(passages["text"], passages.index.to_numpy())
    if cell in ("copies", "near-copies"):
        prefixes = PREFIXES if cell == "near-copies" else [""] * 4
        return Case([prefix + text for text in first["text"] for prefix in prefixes], np.repeat(range(80), 4))
    texts = articles[:400].sort_values("label", kind="stable")["text"].tolist()  # so an author keeps to one subject
    if cell == "plain":
        return Case(texts, np.arange(len(texts)))
    authors = np.arange(len(texts)) // 8
    if cell == "few-clusters":  # twelve, of which the largest has six times the rows of the smallest
        authors = (12 * (np.arange(len(texts)) / len(texts)) ** 0.7).astype(int)
    return Case(texts, authors, authors)


def chance_columns(owners: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    """Every column is a recoding of `day`, but for `age`."""
    n_units = owners.max() + 1
    places = (random.permutation(n_units) + 0.5) / n_units
    columns = {
        "day": np.floor(365 * places),
        "coin": (places > 0.5).astype(int),
        "shop": np.array(list("abcdef"))[np.searchsorted(np.cumsum(UNEVEN), places)],
        "age": random.integers(20, 80, n_units),
    }
    return pd.DataFrame(columns).iloc[owners].reset_index(drop=True)


def table_of(source: str, sample: Sample, frame: pd.DataFrame) -> Any:
    def effects(formula: str) -> Effects:
        return Effects(Covariates(formula, frame, sample.is_usable), sample)

    tables = {
        "two-groups": lambda: shares_by_group(sample, frame["coin"]),
        "small-groups": lambda: shares_by_group(sample, frame["shop"]),
        "trend": lambda: trend(frame["day"], sample),
        "effect": lambda: effects("coin + age").contrasts().query("column == 'coin'"),
        "small-categories": lambda: effects("shop").contrasts(),
        "spline": lambda: effects("bs(day, df=5)").curves(),
    }
    return tables[source]()


def outcomes(sample: Sample, frame: pd.DataFrame, sources: Sequence[str]) -> Iterator[dict[str, Any]]:
    means = sample.shares[sample.is_usable].mean(axis=0).clip(0, 1)
    for source in sources:
        table = table_of(source, sample, frame)
        shown = table.dropna(subset="lower")
        truth = 0 if "term" in table else means[shown["topic"]]
        is_covered = (shown["lower"] <= truth) & (truth <= shown["upper"])
        yield {"source": source, "false": table["differs"].any(), "covered": is_covered.mean()}


def unseen_outcomes(case: Case, model: Any, n_draws: int, sources: Sequence[str] = SOURCES) -> pd.DataFrame:
    """The model never sees the columns, so one fit serves every draw."""
    sample = training_shares(model.fit(case.texts), case.cluster_by, "auto", None).sample
    random = np.random.default_rng(0)
    frames = (chance_columns(case.owners, random) for _ in range(n_draws))
    return pd.DataFrame([row for frame in frames for row in outcomes(sample, frame, sources)])


def seen_outcomes(cell: str, texts: list[str], seeds: range, sources: Sequence[str], **settings: Any) -> pd.DataFrame:
    rows = []
    for seed in seeds:
        frame = chance_columns(np.arange(len(texts)), np.random.default_rng(seed))
        if cell == "dmr":
            model = mmreg.DMR(3, formula="coin + day", random_state=seed, **settings).fit(texts, covariates=frame)
        elif cell == "slda":
            model = mmreg.SLDA(3, random_state=seed, **settings).fit(texts, frame["day"])
        else:
            model = mmreg.LDA(3, regularizers=[mmreg.Labels()], random_state=seed, **settings)
            model.fit(texts, labels=frame["coin"])
        rows += outcomes(training_shares(model, None, "auto", None).sample, frame, sources)
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="*", default=[*UNSEEN, *SEEN, "updates", "multiruns"])
    parser.add_argument("--sources", nargs="+", choices=SOURCES, default=SOURCES)
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--refits", type=int, default=100, help="draws for a model that saw the column")
    options = parser.parse_args()
    warnings.simplefilter("ignore", mmreg.MmregWarning)
    news = read("20newsgroups")
    articles = news[news["text"].str.split().str.len().between(60, 300)].sample(400, random_state=0)
    answers = pd.read_csv(Path(os.environ["MMREG_DATA"], "corpora", "gadarian.csv"))["text"].dropna().tolist()
    print("False findings, and coverage")
    for cell in options.cells:
        if cell == "updates":
            import update_changes

            update_changes.main(os.environ["MMREG_DATA"], options.refits)
            continue
        if cell == "multiruns":
            import false_verdicts

            false_verdicts.report(Path(os.environ["MMREG_DATA"]))
            continue
        if cell in SEEN:
            found = seen_outcomes(cell, answers, range(options.refits), options.sources, n_sweeps=100)
        else:
            found = unseen_outcomes(case_of(cell, articles), mmreg.LDA(10), options.draws, options.sources)
        rates = found.groupby("source", sort=False).mean()
        figures = [f"{source} {row['false']:.1%}, {row['covered']:.1%}" for source, row in rates.iterrows()]
        print(cell, *figures, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
