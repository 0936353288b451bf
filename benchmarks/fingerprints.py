"""Prints a hash of what each built-in model, sampler, edit and update gives, for three seeds.

A change that is meant to alter no result must print the same lines as the commit before it. The script uses only
documented names, so that it also runs on an earlier release. The hashes hold for one kind of CPU only, since vector
widths change rounding, so none is stored.

python benchmarks/fingerprints.py > before.txt
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import distributed
import joblib
import networkx as nx
import numpy as np
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer

import mmreg
from mmreg.data.demo import generate_reviews

N_SEEDS = 3
N_SWEEPS = 30
REVIEWS = generate_reviews(300)
LATER_REVIEWS = generate_reviews(100, seed=2)
TEXTS = REVIEWS["text"]
STARS = REVIEWS["label"]
NEW = [*generate_reviews(20, seed=1)["text"], ""]
SEEDS = mmreg.Seeds({"delivery": ["delivery", "shipping"], "battery": ["battery"]}, clamp=True)


class Case(NamedTuple):
    title: str
    model: Any
    answers: Callable[[Any], list[Any]]
    """Fits the model that it is given, and returns the arrays to hash."""


def gini(counts: np.ndarray) -> float:
    return 1 - ((counts / counts.sum()) ** 2).sum()


def chain_tables(model: Any) -> list[Any]:
    """Every count, prior, parameter and trace of a fitted model's chains."""
    tables = [table for chain in model.chains_ for table in asdict(chain).values()]
    return [{name: np.array(value).tolist() for name, value in table.items()} for table in tables]


def topic_answers(model: Any, **new_inputs: Any) -> list[Any]:
    """What a fitted topic model holds, and what it says of new documents."""
    answers = [chain_tables(model), model.components_, model.doc_topics_]
    answers += [model.transform(NEW, **new_inputs), model.perplexity(NEW, **new_inputs)]
    if hasattr(model, "predict"):
        answers.append(model.predict(NEW))
    return answers


def fit_texts(model: Any, **keywords: Any) -> list[Any]:
    return topic_answers(model.fit(TEXTS, STARS, **keywords))


def fit_graph(model: Any) -> list[Any]:
    model.fit(nx.karate_club_graph())
    return [chain_tables(model), model.blocks_, model.score_pairs([(0, 1), (0, 33)])]


def fit_with_vectors(model: Any) -> list[Any]:
    hashing = HashingVectorizer(n_features=64)
    model.fit(TEXTS, embeddings=hashing.transform(TEXTS).toarray() + 0.01)
    return topic_answers(model, embeddings=hashing.transform(NEW).toarray() + 0.01)


def fit_with_labels(model: Any) -> list[Any]:
    model.fit(TEXTS, labels=REVIEWS["product"].where(REVIEWS.index < 60))
    return [*topic_answers(model), model.doc_label_proba_, model.predict_label_proba(NEW)]


def fit_with_covariates(model: Any) -> list[Any]:
    covariates = REVIEWS[["product", "label"]]
    model.fit(TEXTS, covariates=covariates)
    return [*topic_answers(model, covariates=covariates[: len(NEW)]), model.coef_]


def fit_classes(model: Any) -> list[Any]:
    model.fit(TEXTS, REVIEWS["product"])
    return [*topic_answers(model), model.predict_proba(NEW)]


def fit_and_change(change: Callable[[Any], Any], model: Any) -> list[Any]:
    changed = change(model.fit(TEXTS, STARS))
    return [*topic_answers(changed), changed.topic_names_]


def fit_and_estimate_effects(model: Any) -> list[Any]:
    model.fit(TEXTS, STARS)
    tables = [model.estimate_effects("product + label", REVIEWS, table=name) for name in ("coefficients", "contrasts")]
    return [table.to_numpy() for table in tables]


def sampler_cases(client: Any) -> Iterator[Case]:
    """Each model with each sampler: alone, on threads and on Dask."""
    entropies = [mmreg.WordEntropy(mean=0.05), mmreg.DocEntropy()]
    models = {
        "lda": mmreg.LDA(6),
        "lda, sparse kernel": mmreg.LDA(6, kernel="sparse"),
        "lda with seeds": mmreg.LDA(6, regularizers=[SEEDS]),
        "slda with word and doc": mmreg.SLDA(6, regularizers=entropies),
        "words_and_topics": mmreg.WordsAndTopics(6),
        "mmsb": mmreg.MMSB(3),
        "sparse_mmsb": mmreg.SparseMMSB(3, regularizers=[mmreg.NodeEntropy()]),
    }
    for title, model in models.items():
        fit = fit_graph if model.reads == "graph" else fit_texts
        yield Case(title, model, fit)
        yield Case(f"{title}, gibbs", clone(model).set_params(sampler="gibbs"), fit)
        yield Case(f"{title}, two chains", clone(model).set_params(n_chains=2, n_jobs=2), fit)
        yield Case(f"{title}, threads", clone(model).set_params(n_jobs=2), fit)
        if fit is fit_texts:
            yield Case(f"{title}, Dask", clone(model).set_params(partitions=3), partial(fit_texts, cluster=client))


def feature_cases() -> Iterator[Case]:
    yield Case("lda, wide kernel", mmreg.LDA(80), fit_texts)
    grouped = mmreg.LDA(6, regularizers=[mmreg.Balance(), mmreg.Aggregate(gini, "product")], block_moves=True)
    yield Case("lda with balance and a grouping", grouped, partial(fit_texts, groupings=REVIEWS[["product"]]))
    near = mmreg.LDA(6, regularizers=[mmreg.Neighbors()])
    yield Case("neighbors by words", near, fit_texts)
    yield Case("neighbors by vectors", near, fit_with_vectors)
    yield Case("labels", mmreg.LDA(12, regularizers=[mmreg.Labels()]), fit_with_labels)
    yield Case("dmr", mmreg.DMR(6, formula="product + label"), fit_with_covariates)
    yield Case("slda with classes", mmreg.SLDA(6), fit_classes)
    yield Case("lda, effects", mmreg.LDA(6), fit_and_estimate_effects)


def battery_topic(model: Any) -> int:
    column = list(model.vocabulary_).index("battery")
    return int(model.components_[:, column].argmax())


def change_cases() -> Iterator[Case]:
    """Each kind of edit, and an update."""
    changes = {
        "merge": lambda model: model.merge_topics([0, 1], name="both"),
        "split": lambda model: model.split_topic(2, TEXTS),
        "split by words": lambda model: model.split_topic(battery_topic(model), TEXTS, words=["battery"]),
        "drop": lambda model: model.drop_topics([5], TEXTS),
        "ban everywhere": lambda model: model.ban_words("batter*", TEXTS),
        "ban in a topic": lambda model: model.ban_words("batter*", TEXTS, topics=[0]),
        "update": lambda model: model.update(LATER_REVIEWS["text"], LATER_REVIEWS["label"], n_new_components=1),
    }
    for title, change in changes.items():
        yield Case(f"lda, {title}", mmreg.LDA(6), partial(fit_and_change, change))
    for title in ("merge", "update"):
        yield Case(f"slda, {title}", mmreg.SLDA(6), partial(fit_and_change, changes[title]))


def fingerprint(case: Case, seed: int) -> str:
    model = clone(case.model).set_params(n_sweeps=N_SWEEPS, random_state=seed)
    answers = [np.array(answer).tolist() for answer in case.answers(model)]
    return joblib.hash(repr(answers))[:12]


def main() -> None:
    warnings.simplefilter("ignore", mmreg.MmregWarning)
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        cluster.get_client() as client,
    ):
        for case in (*feature_cases(), *change_cases(), *sampler_cases(client)):
            print(case.title, *(fingerprint(case, seed) for seed in range(N_SEEDS)), sep="\t", flush=True)


if __name__ == "__main__":
    main()
