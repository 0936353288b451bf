"""`neighbors` and `labels` on labelled corpora, beside plain LDA, k-means, BERTopic and FASTopic.

    pip install '.[peers]'
    python benchmarks/topics.py DATA_FOLDER OUT_FOLDER [CORPUS ...] [--methods ...] [--seeds ...]

K is the number of classes, and every setting is the default. Each result is kept in OUT_FOLDER, so a stopped run
carries on, and --no-fits prints the tables from what is there. Times leave out encoding, imports and compilation.
"""

import argparse
import functools
import itertools
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score
from topic_peers import N_TOP_WORDS, PEERS, clocks, found_since

import mmreg
from mmreg.evaluation.splits import document_folds
from mmreg.evaluation.topics import npmi
from mmreg.plugins import POSITIONS, Rows, clustering, encode

CORPORA = ("stackoverflow", "ag_news_8k", "search_snippets", "google_news_titles")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
N_CODED = 5


@dataclass
class Corpus:
    texts: list[str]
    classes: np.ndarray

    @functools.cached_property
    def vectors(self) -> np.ndarray:
        return encode(self.texts, ENCODER)

    @property
    def n_classes(self) -> int:
        return len(set(self.classes))

    @functools.cached_property
    def reference(self) -> tuple[Any, dict[str, int]]:
        """Which words each text has, under mmreg's tokenizer or the peers', so that each is scored on its own words."""
        ours = mmreg.Tokenizer().analyzer()
        theirs = CountVectorizer().build_analyzer()
        both = [
            {*tokens, *theirs(text)} for text, (tokens, _) in zip(self.texts, ours.analyze(self.texts), strict=True)
        ]
        counter = CountVectorizer(analyzer=list)
        return counter.fit_transform(both), counter.vocabulary_


@functools.cache
def read(folder: Path, name: str) -> Corpus:
    table = pd.read_json(folder / "corpora" / f"{name}.jsonl.gz", lines=True, dtype=False)
    return Corpus(table["text"].tolist(), table["label"].to_numpy())


def by_lda(corpus: Corpus, seed: int, source: str | None) -> dict[str, Any]:
    """A fit on everything, and one on four fifths for the held-out scores."""
    inputs = {"embeddings": corpus.vectors} if source in ("vectors", "shuffled") else {}
    if source == "shuffled":
        inputs["embeddings"] = np.random.default_rng(seed).permutation(corpus.vectors)
    regularizers = [mmreg.Neighbors()] if source else []
    model = mmreg.LDA(corpus.n_classes, regularizers=regularizers, random_state=seed)
    documents = mmreg.Documents(corpus.texts, **inputs)
    held_out = document_folds(corpus.texts, 5, seed) == 0
    model.fit(documents[~held_out])  # first, so that the timed fit compiles nothing
    scores = {
        "training NMI": normalized_mutual_info_score(corpus.classes[~held_out], model.doc_topics_.argmax(axis=1)),
        "held-out NMI": normalized_mutual_info_score(
            corpus.classes[held_out], model.transform(documents[held_out]).argmax(axis=1)
        ),
        "perplexity": model.perplexity(documents[held_out]),
    }
    began = clocks()
    model.fit(documents)
    return asdict(found_since(began, model.doc_topics_.argmax(axis=1), model.top_words(N_TOP_WORDS))) | scores


def start_alone(corpus: Corpus, seed: int) -> dict[str, Any]:
    """The clusters from which `neighbors` starts, each with its commonest words."""
    inputs = {"embeddings": corpus.vectors}
    tokenizer = mmreg.Tokenizer()
    began = clocks()
    counts = sparse.csr_array(tokenizer.fit_transform(corpus.texts))
    derived = mmreg.Neighbors().read_training(Rows(counts, None, None, inputs, corpus.n_classes, seed))
    clusters = clustering.clusters(derived[POSITIONS], corpus.n_classes, np.random.default_rng(seed))
    ranked = np.argsort(-(np.eye(corpus.n_classes)[clusters].T @ counts), kind="stable")[:, :N_TOP_WORDS]
    return asdict(found_since(began, clusters, tokenizer.vocabulary_[ranked].tolist()))


def from_labels(corpus: Corpus, seed: int, by_vectors: bool) -> dict[str, Any]:
    """The accuracy on the other documents when five of each class are coded, and the mean probability claimed."""
    labels = pd.Series(corpus.classes, dtype=object).sample(frac=1, random_state=seed)
    labels = labels.where(labels.groupby(labels).cumcount() < N_CODED, None).sort_index()
    model = mmreg.LDA(corpus.n_classes, regularizers=[mmreg.Labels(), mmreg.Neighbors()], random_state=seed)
    model.fit(corpus.texts, labels=labels, embeddings=corpus.vectors if by_vectors else None)
    return {
        "accuracy": np.mean((model.doc_labels_ == corpus.classes)[labels.isna()]),
        "probability": model.doc_label_proba_.max(axis=1)[labels.isna()].mean(),
    }


def by_peer(corpus: Corpus, seed: int, name: str) -> dict[str, Any]:
    return asdict(PEERS[name](corpus.texts, corpus.vectors, corpus.n_classes, seed))


METHODS: dict[str, Callable[[Corpus, int], dict[str, Any]]] = {
    "lda": functools.partial(by_lda, source=None),
    "words": functools.partial(by_lda, source="words"),
    "minilm": functools.partial(by_lda, source="vectors"),
    "start": start_alone,
    "shuffled": functools.partial(by_lda, source="shuffled"),
    **{name: functools.partial(by_peer, name=name) for name in PEERS},
    "labels_minilm": functools.partial(from_labels, by_vectors=True),
    "labels_words": functools.partial(from_labels, by_vectors=False),
}


def coherence(corpus: Corpus, top_words: list[list[str]]) -> float:
    counts, columns = corpus.reference
    listed = [[columns[word] for word in words if word in columns] for words in top_words]
    return float(np.mean([npmi(np.ones((1, len(each))), counts[:, each]) for each in listed if len(each) > 1]))


def overlap(one: list[list[str]], other: list[list[str]]) -> float:
    """The share of top words that two fits have in common, with their topics matched one to one."""
    shared = np.array([[len(set(a) & set(b)) for b in other] for a in one])
    return shared[linear_sum_assignment(shared, maximize=True)].sum() / N_TOP_WORDS / max(shared.shape)


def summary(corpus: Corpus, runs: list[dict[str, Any]]) -> dict[str, float]:
    table = pd.DataFrame(runs)
    numbers = table.select_dtypes("number").drop(columns="seconds", errors="ignore")
    means = {"seeds": len(runs)} | numbers.mean().to_dict()
    if "assignments" in table:
        means["NMI"] = np.mean([normalized_mutual_info_score(corpus.classes, each) for each in table["assignments"]])
        means["AMI"] = np.mean([adjusted_mutual_info_score(corpus.classes, each) for each in table["assignments"]])
        means["NPMI"] = np.mean([coherence(corpus, each) for each in table["top_words"]])
        if len(runs) > 1:
            means["overlap"] = np.mean([overlap(*pair) for pair in itertools.combinations(table["top_words"], 2)])
    return means


def show(results: pd.DataFrame) -> None:
    """`results` has a row for each method and corpus."""
    methods, corpora = (results.index.unique(level) for level in range(2))
    for score in results:
        digits = {"seeds": 0, "perplexity": 0, "cpu_seconds": 1}.get(score, 3)
        table = results[score].unstack().reindex(index=methods, columns=corpora).dropna(how="all")
        print(f"\n| {score} | {' | '.join(corpora)} |\n{'|---' * (1 + len(corpora))}|")
        for method, row in table.iterrows():
            print(f"| {method} |", *("|" if np.isnan(value) else f"{value:,.{digits}f} |" for value in row))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("out_folder", type=Path)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--no-fits", action="store_true")
    options = parser.parse_args()
    options.out_folder.mkdir(parents=True, exist_ok=True)
    runs: dict[tuple[str, str], list[Any]] = {key: [] for key in itertools.product(options.methods, options.corpora)}
    for seed, name, method in itertools.product(options.seeds, options.corpora, options.methods):
        path = options.out_folder / f"{name}.{method}.{seed}.json"
        if not (path.exists() or options.no_fits):
            result = METHODS[method](read(options.data_folder, name), seed)
            # A run that is stopped must leave no half of a result, which the next would skip.
            path.with_suffix(".partial").write_text(json.dumps(result))
            path.with_suffix(".partial").replace(path)
        if path.exists():
            runs[method, name].append(json.loads(path.read_text()))
    means = {}
    for (method, name), own in runs.items():
        if own:
            means[method, name] = summary(read(options.data_folder, name), own)
    show(pd.DataFrame(means).T)


if __name__ == "__main__":
    main()
