"""The tree's levels, strays, and the new themes that updates find: python benchmarks/theme_tree.py DATA [SEEDS]."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score
from theme_corpora import SEVEN, Labelled, read

import mmreg

WAYS = ("vectors", "words", "plain")


def inputs(corpus: Labelled, way: str) -> dict[str, np.ndarray]:
    return {"embeddings": corpus.vectors} if way == "vectors" else {}


def fit(corpus: Labelled, way: str, seed: int, n_topics: int | str = "auto") -> mmreg.LDA:
    regularizers = [] if way == "plain" else [mmreg.Neighbors()]
    lda = mmreg.LDA(n_topics, regularizers=regularizers, n_sweeps=100, n_jobs=1, random_state=seed)
    return lda.fit(corpus.texts, **inputs(corpus, way))


def unassigned(model: mmreg.LDA, corpus: Labelled | None = None, way: str = "") -> pd.Series:
    return (model.assign() if corpus is None else model.assign(corpus.texts, **inputs(corpus, way)))["topic"].isna()


def whole(folder: Path, name: str, column: str) -> Labelled:
    table = pd.read_json(folder / "corpora" / f"{name}.jsonl.gz", lines=True, dtype=False)
    return Labelled(table["text"].tolist(), table[column].to_numpy())


def levels_and_strays(folder: Path, seed: int, way: str) -> None:
    requests = whole(folder, "clinc150", "domain")
    strays = whole(folder, "clinc_out_of_scope", "text")
    model = fit(requests, way, seed)
    levels = [nodes.fillna(-1) for _, nodes in model.doc_levels_.items()]
    scores = {each.nunique() - 1: round(normalized_mutual_info_score(requests.classes, each), 3) for each in levels}
    mixed = fit(Labelled(requests.texts + strays.texts, np.zeros(0)), way, seed, model.n_components_)
    print(
        f"clinc150, {way}, seed {seed}: NMI by size {scores}; no theme for {unassigned(model).mean():.1%}, "
        f"{unassigned(model, strays, way).mean():.1%} of new strays, {unassigned(mixed)[-1000:].mean():.1%} in training"
    )


def clean_corpora(folder: Path) -> None:
    for name in list(SEVEN)[1:]:
        corpus = read(folder, name)
        old = corpus.take(np.arange(2000))
        new = corpus.take(np.arange(2000, 2500))
        copied = old.take(np.append(np.arange(2000), np.arange(3000) % 10))
        for way in WAYS:
            n_topics = len(set(corpus.classes))
            model = fit(old, way, 0, n_topics)
            rates = unassigned(model), unassigned(model, new, way), unassigned(fit(copied, way, 0, n_topics))[:2000]
            print(f"{name}, {way}: training, new, beside copies:", *(f"{each.mean():.1%}" for each in rates))


def months(folder: Path, seed: int, way: str) -> None:
    corpus = read(folder, "banking77")
    random = np.random.default_rng(seed)
    sizes = pd.Series(corpus.classes).value_counts().sort_index()
    later = random.choice(sizes.index[sizes >= 33], 9, replace=False)
    old = random.permutation(np.flatnonzero(~np.isin(corpus.classes, later)))
    model = fit(corpus.take(old[:4000]), way, seed)
    for intents, usual in zip(later.reshape(3, 3), old[4000:6700].reshape(3, 900), strict=True):
        found = []
        for added in ([np.flatnonzero(corpus.classes == intent)[:33] for intent in intents], []):
            month = corpus.take(np.concatenate([usual, *added]))
            updated = model.update(month.texts, **inputs(month, way))
            topics = updated.assign()["topic"].fillna(-1).to_numpy()
            new = range(model.n_components_, updated.n_components_)
            owned = {name for k in new for name in intents if (month.classes[topics == k] == name).sum() > 33 / 3}
            found.append(f"{len(new)} topics, {len(owned)} intents")
        print(f"banking77, {way}, seed {seed}: with three new intents {found[0]}; without, {found[1]}")


if __name__ == "__main__":
    data = Path(sys.argv[1])
    for each_seed in range(int(sys.argv[2]) if len(sys.argv) > 2 else 3):
        for each_way in WAYS[:2]:
            levels_and_strays(data, each_seed, each_way)
            months(data, each_seed, each_way)
    clean_corpora(data)
