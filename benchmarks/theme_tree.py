"""The tree's levels, strays, and the new themes that updates find, with the default settings.

python benchmarks/theme_tree.py DATA [levels] [months] [clean] [--seeds 3]
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score
from theme_corpora import SEVEN, Labelled, read

import mmreg

WAYS = ("vectors", "words", "plain")
N_NEW = 1000


def inputs(corpus: Labelled, way: str) -> dict[str, np.ndarray]:
    return {"embeddings": corpus.vectors} if way == "vectors" else {}


def fit(corpus: Labelled, way: str, seed: int) -> mmreg.LDA:
    regularizers = [] if way == "plain" else [mmreg.Neighbors()]
    lda = mmreg.LDA("auto", regularizers=regularizers, n_jobs=1, random_state=seed)
    return lda.fit(corpus.texts, **inputs(corpus, way))


def topics(model: mmreg.LDA, corpus: Labelled | None = None, way: str = "") -> np.ndarray:
    """Of the training texts, or of new ones. It is -1 for a text with no theme."""
    table = model.assign() if corpus is None else model.assign(corpus.texts, **inputs(corpus, way))
    return table["topic"].to_numpy(int, na_value=-1)


def whole(folder: Path, name: str, column: str = "text") -> Labelled:
    path = folder / "corpora" / name
    table = pd.read_csv(path).fillna("") if path.suffix == ".csv" else pd.read_json(path, lines=True, dtype=False)
    return Labelled(table["text"].tolist(), table[column].to_numpy())


def nmi_four_ways(domains: np.ndarray, nodes: np.ndarray, forced: np.ndarray) -> str:
    """With the texts that have no theme left out, as one class, each as a class, and in their `forced` nodes."""
    has_theme = nodes >= 0
    alone = np.where(has_theme, nodes, -1 - np.arange(len(nodes)))
    pairs = [(domains[has_theme], nodes[has_theme]), (domains, nodes), (domains, alone), (domains, forced)]
    return " ".join(f"{normalized_mutual_info_score(*pair):.3f}" for pair in pairs)


def levels(folder: Path, seed: int) -> Iterator[str]:
    requests = whole(folder, "clinc150.jsonl.gz", "domain")
    strays = whole(folder, "clinc_out_of_scope.jsonl.gz")
    for way in WAYS[:2]:
        model = fit(requests, way, seed)
        forced = model.tree().nodes[model.doc_topics_.argmax(axis=1)]
        for level, (_, nodes) in enumerate(model.doc_levels_.items()):
            scores = nmi_four_ways(requests.classes, nodes.to_numpy(int, na_value=-1), forced[:, level])
            yield f"{way}: NMI of {nodes.nunique()} nodes {scores}"
        is_lost = topics(fit(Labelled(requests.texts + strays.texts, np.zeros(0)), way, seed)) < 0
        n_own = len(requests.texts)
        yield (
            f"{way}: no theme for {np.mean(topics(model) < 0):.1%} of its own and "
            f"{np.mean(topics(model, strays, way) < 0):.1%} of new strays; with the strays in training, "
            f"{is_lost[:n_own].mean():.1%} and {is_lost[n_own:].mean():.1%}"
        )


def clean(folder: Path, seed: int) -> Iterator[str]:
    """Blanks and non-answers are counted apart."""
    corpora = {name: read(folder, name) for name in list(SEVEN)[1:]}
    for name in ("clothing_reviews_4k.jsonl.gz", "restaurant_aspects.jsonl.gz", "gadarian.csv"):
        corpora[name.split(".")[0]] = whole(folder, name)
    for name, corpus in corpora.items():
        order = np.random.default_rng(seed).permutation(min(len(corpus.texts), 3 * N_NEW))
        for n_old in (2 * N_NEW, 240) if len(order) > 2 * N_NEW else (240,):
            for way in WAYS[:2]:
                model = fit(corpus.take(order[:n_old]), way, seed)
                new = corpus.take(order[n_old:][:N_NEW])
                both = model.assignment(), model.assignment(model.read_new(new.texts, **inputs(new, way)))
                rates = [f"{n / len(each.topics):.1%}" for each in both for n in (each.n_strays, each.n_blanks)]
                wordless = np.mean(model.count_words(new.texts).sum(axis=1) == 0)
                yield (
                    f"{name} {n_old} {way}: K {model.n_components_}; strays, blanks, new strays, new blanks: "
                    f"{' '.join(rates)}; new with no known word: {wordless:.1%}"
                )


def months(folder: Path, seed: int) -> Iterator[str]:
    corpus = read(folder, "banking77")
    random = np.random.default_rng([seed, 77])  # other months than those on which the search's limits were set
    sizes = pd.Series(corpus.classes).value_counts().sort_index()
    later = random.choice(sizes.index[sizes >= 33], 9, replace=False)
    old = random.permutation(np.flatnonzero(~np.isin(corpus.classes, later)))
    for way in WAYS:
        model = fit(corpus.take(old[:4000]), way, seed)
        for intents, usual in zip(later.reshape(3, 3), old[4000:6700].reshape(3, 900), strict=True):
            added = [np.flatnonzero(corpus.classes == intent)[:33] for intent in intents]
            with_new = found_by_update(model, corpus.take(np.concatenate([usual, *added])), way, intents)
            without = found_by_update(model, corpus.take(usual), way, intents)
            yield f"{way}, K {model.n_components_}: with three new intents {with_new}; without, {without}"


def found_by_update(model: mmreg.LDA, month: Labelled, way: str, intents: np.ndarray) -> str:
    """An intent is found if a new topic has more than a third of its messages, and more of them than of any other."""
    updated = model.update(month.texts, **inputs(month, way))
    table = pd.crosstab(topics(updated), month.classes)
    new = table[table.index >= model.n_components_]
    found = {row.idxmax() for _, row in new.iterrows() if row.max() > 33 / 3}.intersection(intents)
    return f"{updated.n_components_ - model.n_components_} topics, {len(found)} intents"


if __name__ == "__main__":
    parts = {part.__name__: part for part in (levels, months, clean)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore", mmreg.MmregWarning)
    for part_name in options.parts or parts:
        for each_seed in range(options.seeds):
            for line in parts[part_name](options.data, each_seed):
                print(f"{part_name}, seed {each_seed}, {line}", flush=True)
