"""How often a multirun finds what isn't there: verdicts between settings that differ only in seed, and too large a K.

python benchmarks/false_verdicts.py DATA_FOLDER
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import mmreg
from mmreg.app.datasets import rescoring
from mmreg.app.studies.comparison import n_components, verdicts
from mmreg.app.studies.comparison.jobs import COMPONENTS, SEED, UNREGULARIZED, Fitted, Job
from mmreg.app.studies.comparison.settings import settings_of
from mmreg.data.readers import CorpusFile, GraphFile
from mmreg.evaluation.comparison import scores_without_batches
from mmreg.evaluation.splits import hold_out_links
from mmreg.evaluation.topics import npmi

DESIGNS = [(2, 2), (3, 2), (2, 3), (3, 3)]  # settings × seeds
SIZES = {1: (2, 4, 8, 16), 4: (2, 4, 8, 16), 10: (5, 10, 20)}  # that are tried, by the true number of topics


def as_job(held_out, others):
    """A finished job, from the `Rescoring` of its single fold and the scores of its last fit."""
    scores = dict(held_out.score(np.ones(len(held_out.units), bool)))
    batches = scores_without_batches(held_out)
    return Job(0, Path(), {}, scores | others, pd.DataFrame([scores]), batches, Fitted(), {}, UNREGULARIZED)


def labelled(job, seed, size=20, name=""):
    model = {"name": name, "n_components": size, "random_state": seed}
    config = {"model": model, "regularizer": {}, "data": {}, "evaluation": {}}
    return replace(job, config=config, differences={"model.name": name, COMPONENTS: size, SEED: seed})


def fit_documents(model, counts, targets=None, scoring_seed=0):
    """Every fifth document is held out. To save time, the coherence is that of the same fit."""
    held_out = np.arange(counts.shape[0]) % 5 == 0
    model.fit(counts[~held_out], None if targets is None else targets[~held_out])
    model.seed_ = scoring_seed  # paired fits share a seed, and so are scored on the same tokens
    model = model.remembering()
    test = model.read_new(counts[held_out])
    truth = None if targets is None else targets[held_out]
    scored = rescoring.of_documents(model, test, np.arange(held_out.sum()), truth, None)
    return as_job(scored, {"npmi": npmi(model.components_, counts).mean()})


def fit_graph(model, graph):
    ids = np.fromiter(graph.nodes, object)
    split = hold_out_links(graph.sources, graph.targets, len(ids), graph.directed, 0.2, seed=0)
    pairs = np.concatenate([split.links, split.non_links])
    model.fit(graph.take_edges(split.train), held_out=ids[pairs])
    return as_job(rescoring.of_pairs(pairs, model.score_pairs(ids[pairs]), len(split.links)), {})


def planted(n_topics, random, n_documents=300, length=40, n_words=200):
    """Counts drawn from LDA. With one topic, they are noise."""
    topics = random.dirichlet(np.full(n_words, 0.1 if n_topics > 1 else 1.0), n_topics)
    shares = random.dirichlet(np.full(n_topics, 0.3), n_documents)
    return random.multinomial(length, shares @ topics)


def false_verdicts(fits, n_settings, n_seeds, n_draws):
    """The share of multiruns with any verdict, when the fits of one setting are dealt out among several."""
    random = np.random.default_rng(0)
    n_found = 0
    for _ in range(n_draws):
        dealt = random.choice(len(fits), (n_settings, n_seeds), replace=False)
        jobs = [labelled(fits[at], seed, name=str(row)) for (row, seed), at in np.ndenumerate(dealt)]
        changes = verdicts.changes_in(verdicts.rank(settings_of(jobs)))
        n_found += any(change.verdict in verdicts.REAL for change in changes)
    return n_found / n_draws


def recommendations(n_topics, n_draws, sizes, n_seeds=1):
    """The recommended K for each of many data sets."""
    found = []
    for draw in range(n_draws):
        counts = planted(n_topics, np.random.default_rng(draw))
        jobs = []
        for seed in range(n_seeds):
            for size in sizes:
                model = mmreg.LDA(size, random_state=seed, trace_every=0)
                jobs.append(labelled(fit_documents(model, counts, scoring_seed=seed), seed, size))
        [choice] = n_components.choose(settings_of(jobs))
        found.append(choice.recommendation.n_components)
    return np.array(found)


def pools(data_folder, n_fits):
    """For each kind of data, the fits of one setting under many seeds."""
    seeds = range(n_fits)
    reviews = CorpusFile(path=str(data_folder / "corpora/clothing_reviews_4k.jsonl.gz")).read()
    counts = mmreg.Tokenizer().fit_transform(reviews.documents)
    ratings = reviews.numeric_target()
    yield "SLDA, clothing_reviews_4k", [fit_documents(mmreg.SLDA(random_state=s), counts, ratings) for s in seeds]
    titles = CorpusFile(path=str(data_folder / "corpora/stackoverflow.jsonl.gz")).read()
    counts = mmreg.Tokenizer().fit_transform(titles.documents[::3])
    yield "LDA, a third of stackoverflow", [fit_documents(mmreg.LDA(random_state=s), counts) for s in seeds]
    counts = planted(10, np.random.default_rng(0), n_documents=1000)
    yield "LDA, ten planted topics", [fit_documents(mmreg.LDA(10, random_state=s), counts) for s in seeds]
    graph = GraphFile(path=str(data_folder / "graphs/football.edges.tsv")).read()
    yield "Sparse MMSB, football", [fit_graph(mmreg.SparseMMSB(12, random_state=s), graph) for s in seeds]


def report(data_folder, n_fits=30, n_multiruns=200, n_data_sets=40):
    print(f"| Settings × seeds | {' | '.join(f'{a} × {b}' for a, b in DESIGNS)} |\n|---{'|---:' * len(DESIGNS)}|")
    for name, fits in pools(data_folder, n_fits):
        rates = [false_verdicts(fits, *design, n_multiruns) for design in DESIGNS]
        print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)
    print("\n| True topics | Tried | Too many | Too few |\n|---|---|---:|---:|")
    for n_topics, sizes in SIZES.items():
        found = recommendations(n_topics, n_data_sets, sizes)
        right = max(n_topics, min(sizes))
        print(f"| {n_topics} | {sizes} | {np.sum(found > right)} | {np.sum(found < right)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    warnings.simplefilter("ignore", mmreg.MmregWarning)
    report(parser.parse_args().data_folder)
