"""Prints a hash of what each built-in model and sampler gives, for three seeds, alone, on threads and on Dask.

A change that is meant to alter no result must print the same lines as the commit before it. The hashes hold for one
kind of CPU only, since vector widths change rounding, so none is stored.

python benchmarks/fingerprints.py > before.txt
"""

import warnings
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import distributed
import joblib
import networkx as nx
import numpy as np
from sklearn.base import clone

import mmreg
from mmreg.data.demo import generate_reviews

REVIEWS = generate_reviews(300)
NEW = [*generate_reviews(20, seed=1)["text"], ""]
SEEDS = mmreg.Seeds({"delivery": ["delivery", "shipping"], "battery": ["battery"]}, clamp=True)


def gini(counts: np.ndarray) -> float:
    return 1 - ((counts / counts.sum()) ** 2).sum()


def cases(client: Any) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """(title, model, keywords of fit)."""
    entropies = [mmreg.WordEntropy(mean=1.0), mmreg.DocEntropy()]
    by_product = mmreg.Aggregate(gini, "product")
    on_a_grid = {
        "lda": mmreg.LDA(6),
        "lda, sparse kernel": mmreg.LDA(6, kernel="sparse"),
        "lda with seeds": mmreg.LDA(6, regularizers=[SEEDS]),
        "slda with word and doc": mmreg.SLDA(6, regularizers=entropies),
        "words_and_topics": mmreg.WordsAndTopics(6),
    }
    graphs = {"mmsb": mmreg.MMSB(3), "sparse_mmsb": mmreg.SparseMMSB(3, regularizers=[mmreg.NodeEntropy()])}
    for title, model in (on_a_grid | graphs).items():
        yield title, model, {}
        yield f"{title}, gibbs", clone(model).set_params(sampler="gibbs"), {}
        yield f"{title}, two chains", clone(model).set_params(n_chains=2, n_jobs=2), {}
        yield f"{title}, threads", clone(model).set_params(n_jobs=2), {}
        if title in on_a_grid:
            yield f"{title}, Dask", clone(model).set_params(partitions=3), {"cluster": client}
    grouped = mmreg.LDA(6, regularizers=[mmreg.Balance(), by_product], block_moves=True)
    yield "lda with balance and a grouping", grouped, {"groupings": REVIEWS[["product"]]}


def results(model: Any, keywords: dict[str, Any]) -> list[Any]:
    if model.reads == "graph":
        model.fit(nx.karate_club_graph(), **keywords)
        answers = [model.blocks_, model.score_pairs([(0, 1), (0, 33)])]
    else:
        model.fit(REVIEWS["text"], REVIEWS["label"], **keywords)
        answers = [model.transform(NEW), model.perplexity(NEW), model.predict(NEW) if hasattr(model, "predict") else 0]
    tables = [
        {name: np.array(v).tolist() for name, v in part.items()} for c in model.chains_ for part in asdict(c).values()
    ]
    return [tables, *(np.array(answer).tolist() for answer in answers)]


if __name__ == "__main__":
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
        for title, model, keywords in cases(client):
            fits = (clone(model).set_params(n_sweeps=30, random_state=seed) for seed in range(3))
            print(title, *(joblib.hash(repr(results(each, keywords)))[:12] for each in fits), sep="\t", flush=True)
