"""How well `labels` codes texts from a codebook, beside the nearest description and ridge on the vectors.

    python benchmarks/codebook.py DATA descriptions [--words]   # one code to a text, and nothing coded
    python benchmarks/codebook.py DATA several [--words]        # several codes to a text
    python benchmarks/codebook.py DATA coded [--words]          # one code to a text, with some coded
    python benchmarks/codebook.py DATA lacking [--words]        # descriptions alone, with codes withheld or added
    python benchmarks/codebook.py DATA updated [--words]        # 200 coded, at once or over a fit and an update

--unequal thins the classes of the first kind, so that the commonest has about 20 times the texts of the rarest.

The codes don't depend on the sampler, so the fits are short.
"""

import argparse
import re
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import theme_corpora
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score
from theme_corpora import ENCODER

import mmreg
from mmreg.plugins import encode
from mmreg.topics.coding import as_ticks

WITH_ONE_CODE = ("banking77", "clinc150", "ag_news_8k", "20newsgroups")
WITH_SEVERAL = ("restaurant_aspects", "nlupp_banking")
LACKING = [
    ("ag_news_8k", 2000, "sports"),
    ("ag_news_8k", 8000, "sports"),
    ("ag_news_8k", 2000, "world"),
    ("ag_news_8k", 2000, "business"),
    ("ag_news_8k", 2000, "science"),
    ("20newsgroups", 4000, r"^rec\."),
    ("clinc150", 2000, "^[a-c]"),
]
"""A corpus, how many of its texts are taken, and a pattern for the codes or descriptions that are withheld."""
UNUSED = ("application status", "thank you", "expiration date")
"""Each in turn is added to the codebook of ag_news_8k."""
_WORDS_ENCODED = 60


class Beginnings:
    """Encodes the first words of a text, as the other benchmarks do."""

    def encode(self, texts: list[str]) -> np.ndarray:
        is_short = [len(text.split()) <= _WORDS_ENCODED for text in texts]
        cut = [" ".join(text.split()[:_WORDS_ENCODED]) for text in texts]
        return encode(
            [text if short else part for text, short, part in zip(texts, is_short, cut, strict=True)], ENCODER
        )


def read(folder: Path, name: str, unequal: bool) -> tuple[list[str], list, dict[str, str]]:
    codebook = mmreg.Labels(codebook=folder / "codebooks" / f"{name}.yaml").codebook
    if name in WITH_ONE_CODE:
        corpus = theme_corpora.read(folder, name)
        if unequal:
            random = np.random.default_rng(0)
            classes, _ = pd.factorize(corpus.classes)
            kept = random.permutation(np.geomspace(1, 0.05, classes.max() + 1))
            corpus = corpus.take(np.flatnonzero(random.random(len(classes)) < kept[classes]))
        return corpus.texts, corpus.classes.tolist(), codebook
    table = pd.read_json(folder / "corpora" / f"{name}.jsonl.gz", lines=True)
    return table["text"].tolist(), table["codes"].tolist(), codebook


def measure(name: str, n_coded: int, n_draws: int, options: argparse.Namespace) -> dict[str, object]:
    """The mean score on the texts that weren't coded."""
    texts, labels, codebook = read(options.data, name, options.unequal)
    several = name in WITH_SEVERAL
    truth = as_ticks(labels, list(codebook))
    vectors = Beginnings().encode(texts)
    scores = []
    for draw in range(n_draws):
        is_coded = np.random.default_rng(100 + draw).permutation(len(texts)) < n_coded
        given = [label if coded else None for label, coded in zip(labels, is_coded, strict=True)]
        model = _model(codebook, "auto" if n_coded else several, draw, options).fit(texts, labels=given)
        if n_coded:
            baseline = Ridge().fit(vectors[is_coded], truth[is_coded]).predict(vectors)
        else:
            baseline = vectors @ encode(list(codebook.values()), ENCODER).T
        chances = model.doc_label_proba_.fillna(0).to_numpy()
        scores.append([_score(truth[~is_coded], each[~is_coded], several) for each in (chances, baseline)])
    ours, theirs = np.mean(scores, axis=0).round(3).tolist()
    return {"corpus": name, "coded": n_coded, "mmreg": ours, "ridge" if n_coded else "nearest description": theirs}


def measure_lacking(name: str, n_texts: int, withheld: str, options: argparse.Namespace) -> dict[str, object]:
    texts, labels, codebook = read(options.data, name, options.unequal)
    codebook = {code: text for code, text in codebook.items() if not re.search(withheld, f"{code} {text}")}
    truth = pd.Series(labels[:n_texts])
    found = pd.Series(_model(codebook, False, 0, options).fit(texts[:n_texts]).doc_labels_)
    has_code = truth.isin(codebook)
    return {
        "corpus": name,
        "texts": len(truth),
        "withheld": withheld,
        "their share": round(1 - float(has_code.mean()), 3),
        "of those, given no code": round(float(found[~has_code].isna().mean()), 3),
        "of the others, right": round(float((found == truth)[has_code].mean()), 3),
    }


def measure_unused(unused: str, options: argparse.Namespace) -> dict[str, object]:
    texts, labels, codebook = read(options.data, "ag_news_8k", options.unequal)
    found = _model(codebook | {unused: unused}, False, 0, options).fit(texts[:2000]).doc_labels_
    return {"unused": unused, "takes": float(np.mean(found == unused)), "right": float(np.mean(found == labels[:2000]))}


def measure_updated(name: str, options: argparse.Namespace) -> dict[str, object]:
    """The score on the last quarter of the texts. The first half is fitted, and 200 more come in an update."""
    texts, labels, codebook = read(options.data, name, options.unequal)
    rows = np.random.default_rng(0).permutation(len(texts))
    first, later, test = rows[: len(rows) // 2], rows[len(rows) // 2 :][:200], rows[-len(rows) // 4 :]
    coded = {*first[:100], *later[:100]}
    truth = as_ticks([labels[row] for row in test], list(codebook))

    def fitted(fit: Callable[..., mmreg.LDA], rows: np.ndarray) -> mmreg.LDA:
        return fit([texts[row] for row in rows], labels=[labels[row] if row in coded else None for row in rows])

    def score(model: mmreg.LDA) -> float:
        chances = model.predict_label_proba([texts[row] for row in test]).fillna(0).to_numpy()
        return round(_score(truth, chances, name in WITH_SEVERAL), 3)

    earlier = fitted(_model(codebook, "auto", 0, options).fit, first)
    at_once = fitted(_model(codebook, "auto", 0, options).fit, np.concatenate([first, later]))
    updated = fitted(earlier.update, later)
    return {"corpus": name, "earlier": score(earlier), "updated": score(updated), "at once": score(at_once)}


def _model(codebook: dict[str, str], several: bool | str, seed: int, options: argparse.Namespace) -> mmreg.LDA:
    codes = mmreg.Labels(codebook=codebook, several=several)
    near = mmreg.Neighbors(encoder=None if options.words else Beginnings())
    return mmreg.LDA(4, regularizers=[codes, near], n_sweeps=3, random_state=seed)


def _score(truth: np.ndarray, scores: np.ndarray, several: bool) -> float:
    if several:
        return float(average_precision_score(truth, scores))
    return float(truth[np.arange(len(truth)), scores.argmax(axis=1)].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=["descriptions", "several", "coded", "lacking", "updated"])
    parser.add_argument("--words", action="store_true", help="give mmreg no encoder")
    parser.add_argument("--unequal", action="store_true")
    parser.add_argument("--draws", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore", mmreg.MmregWarning)
    if options.part == "lacking":
        for case in LACKING:
            print(measure_lacking(*case, options), flush=True)
        for unused in UNUSED:
            print(measure_unused(unused, options), flush=True)
        return
    if options.part == "updated":
        for name in (*WITH_SEVERAL, "banking77"):
            print(measure_updated(name, options), flush=True)
        return
    sizes = {"descriptions": [0], "several": [0, 100, 200], "coded": [200]}[options.part]
    for name in WITH_SEVERAL if options.part == "several" else WITH_ONE_CODE:
        for n_coded in sizes:
            print(measure(name, n_coded, options.draws if n_coded else 1, options), flush=True)


if __name__ == "__main__":
    main()
