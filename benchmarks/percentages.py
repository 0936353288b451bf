"""How often the intervals of the codes' percentages hold, and how much coding they save.

    python benchmarks/percentages.py DATA_FOLDER [--draws 200] [--corpora ag_news_8k ...]

Each draw codes a random sample with the corpus's own labels, and trains the classifier of `labels` on it. That
classifier reads vectors, words and neighbors, and nothing that the sampler makes, so a draw calls it directly with the
features of one real fit.
"""

import argparse
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
import yaml
from scipy import stats
from threadpoolctl import threadpool_limits

import mmreg
from mmreg.evaluation.prevalence import Prevalence
from mmreg.regularizers import code_classifier

CORPORA = ("ag_news_8k", "restaurant_aspects", "nlupp_banking", "banking77")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SIZES = (100, 200)
RARE = 0.05
MOST_TEXTS = 8000  # of a larger corpus, every fourth text is taken
Z = stats.norm.ppf(0.975)


class Case(NamedTuple):
    truth: np.ndarray
    """Texts × codes."""
    arguments: tuple
    """What a fit gave the classifier."""
    groups: list[np.ndarray]
    weights: np.ndarray


def read(folder: Path, name: str, is_useless: bool) -> Case:
    """A useless codebook has numbers for names, and requests to an assistant for descriptions."""
    corpus = pd.read_json(folder / f"corpora/{name}.jsonl.gz", lines=True)
    if len(corpus) > MOST_TEXTS:
        corpus = corpus[::4].reset_index(drop=True)
    codebook = yaml.safe_load((folder / f"codebooks/{name}.yaml").read_text())
    lists = corpus["codes"] if "codes" in corpus else corpus["label"].map(lambda label: [label])
    truth = np.array([[code in codes for code in codebook] for codes in lists], float)
    if is_useless:
        others = yaml.safe_load((folder / "codebooks/clinc150.yaml").read_text()).values()
        codebook = {f"c{number}": text for number, text in zip(range(len(codebook)), others, strict=False)}
    names = np.array(list(codebook), object)
    labels = [names[row == 1].tolist() for row in truth[:100]] + [None] * (len(truth) - 100)
    regularizers = [mmreg.Labels(codebook=codebook), mmreg.Neighbors(encoder=ENCODER)]
    model = mmreg.LDA(len(codebook) + 2, regularizers=regularizers, n_sweeps=2, random_state=0)
    with mock.patch.object(code_classifier, "train", wraps=code_classifier.train) as train:
        model.fit(corpus["text"], labels=labels)
    arguments = train.call_args.args

    # The model errs more on short texts, and they have other codes, so lengths make hard groups and weights.
    by_length = np.argsort(corpus["text"].str.len().to_numpy(), kind="stable")
    groups = np.split(by_length, [len(truth) // 10, 4 * len(truth) // 10])
    weights = np.random.default_rng(0).lognormal(0, 0.5, len(truth))
    weights[by_length[: len(truth) // 3]] *= 2
    return Case(truth, arguments, groups, weights)


def measure(case: Case, size: int, n_draws: int) -> dict[str, float]:
    examples, positions, first = case.arguments
    several = examples.several
    truth = case.truth
    n_texts = len(truth)
    target = truth.mean(axis=0)
    random = np.random.default_rng(size)
    overall = []
    in_groups = []
    weighted = []
    alone = []
    counted = []
    for _ in range(n_draws):
        is_drawn = random.permutation(n_texts) < size
        given = np.where(is_drawn[:, None], truth, np.nan)
        _, predicted = code_classifier.train(examples._replace(given=given), positions, first)
        prevalence = Prevalence(predicted, given, is_drawn, np.ones(n_texts), is_exclusive=not several)
        overall.append(prevalence.shares())
        in_groups.append([holds(prevalence.shares(rows), truth[rows].mean(axis=0)) for rows in case.groups])
        found = Prevalence(predicted, given, is_drawn, case.weights, is_exclusive=not several).shares()
        weighted.append(holds(found, np.average(truth, axis=0, weights=case.weights)))
        alone.append(truth[is_drawn].mean(axis=0))
        counted.append((predicted >= 0.5 if several else predicted == predicted.max(axis=1)[:, None]).mean(axis=0))

    covered = np.mean([holds(each, target) for each in overall], axis=0)
    shares, lower, upper = np.moveaxis(np.array(overall), 1, 0)
    width = np.mean(upper - lower)
    sizes = np.arange(size // 2, min(6 * size, n_texts), size // 20)
    widths_alone = np.array([wilson_width(target, each, n_texts) for each in sizes])
    return {
        "covered": covered.mean(),
        "worst code": covered.min(),
        "rare": covered[target < RARE].mean() if (target < RARE).any() else np.nan,
        "worst group": np.mean(in_groups, axis=(0, 2)).min(),
        "weighted": np.mean(weighted),
        "width": 100 * width,
        "width / alone": width / wilson_width(target, size, n_texts),
        "worth, by width": sizes[np.abs(widths_alone - width).argmin()] / size,
        "worth, by error": np.mean((alone - target) ** 2) / np.mean((shares - target) ** 2),
        "error": 100 * np.mean((shares - target) ** 2) ** 0.5,
        "error of counting": 100 * np.mean((counted - target) ** 2) ** 0.5,
    }


def holds(found: tuple, target: np.ndarray) -> np.ndarray:
    _, lower, upper = found
    return (lower - 1e-9 <= target) & (target <= upper + 1e-9)


def wilson_width(target: np.ndarray, size: int, n_texts: int) -> float:
    """The mean width of the coded texts' own interval, with the same finite-population correction."""
    counts = np.arange(size + 1)[:, None]
    widths = 2 * Z * np.sqrt(counts * (size - counts) / size + Z**2 / 4) / (size + Z**2)
    return float((stats.binom.pmf(counts, size, target) * widths).sum(axis=0).mean() * np.sqrt(1 - size / n_texts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    options = parser.parse_args()
    for name in options.corpora:
        real = read(options.folder, name, is_useless=False)
        unrelated = real._replace(truth=np.random.default_rng(0).permutation(real.truth))
        cases = {"real": real, "useless": read(options.folder, name, is_useless=True), "shuffled labels": unrelated}
        rows = {(name, kind, size): measure(cases[kind], size, options.draws) for kind in cases for size in SIZES}
        print(pd.DataFrame(rows).T.round(3).to_string(), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
