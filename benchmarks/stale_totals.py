"""What the grid's lag costs, over several seeds: stale totals in perplexity, and neighbors' stale counts in NMI.

python benchmarks/stale_totals.py DATA_FOLDER [--neighbors]
"""

import argparse
from pathlib import Path

import numpy as np
from contenders import ALPHA, GAMMA
from corpora import newsgroups
from scipy import stats

import mmreg
from mmreg.data.readers import CorpusFile
from mmreg.evaluation.communities import nmi


def neighbors_nmi(corpus, partitions, seed):
    model = mmreg.LDA(len(set(corpus.labels)), regularizers=[mmreg.Neighbors()], trace_every=0)
    model.set_params(partitions=partitions, random_state=seed).fit(corpus.documents)
    return nmi(model.doc_topics_, corpus.labels)


def lagging_neighbors(data_folder, n_seeds):
    """`neighbors` by words, with K the number of classes. A seed's two fits share their graph and clusters."""
    print("| Corpus | NMI, one partition | With 8 | Difference (95% interval) |\n|---|---:|---:|---:|")
    for name in ("stackoverflow", "ag_news_8k", "search_snippets"):
        corpus = CorpusFile(path=str(data_folder / f"corpora/{name}.jsonl.gz")).read()
        exact = [neighbors_nmi(corpus, 1, seed) for seed in range(n_seeds)]
        stale = [neighbors_nmi(corpus, 8, seed) for seed in range(n_seeds)]
        low, high = stats.ttest_rel(stale, exact).confidence_interval()
        change = f"{(low + high) / 2:+.3f} ({low:+.3f} to {high:+.3f})"
        print(f"| {name} | {np.mean(exact):.3f} | {np.mean(stale):.3f} | {change} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sweeps", type=int, default=150)
    parser.add_argument("--neighbors", action="store_true")
    options = parser.parse_args()
    if options.neighbors:
        return lagging_neighbors(options.data_folder, options.seeds)
    train, test = newsgroups(options.data_folder)

    def perplexities(K, partitions):
        model = mmreg.LDA(K, alpha=ALPHA, gamma=GAMMA, n_sweeps=options.sweeps, partitions=partitions, trace_every=0)
        return [model.set_params(random_state=seed).fit(train).perplexity(test) for seed in range(options.seeds)]

    print("| K | Partitions | Mean perplexity | Against one partition (95% interval) |\n|---:|---:|---:|---:|")
    for K in (20, 100):
        exact = perplexities(K, 1)
        print(f"| {K} | 1 | {np.mean(exact):,.0f} | |")
        for partitions in (8, 32):
            stale = perplexities(K, partitions)
            low, high = np.array(stats.ttest_ind(stale, exact, equal_var=False).confidence_interval()) / np.mean(exact)
            change = f"{(low + high) / 2:+.1%} ({low:+.1%} to {high:+.1%})"
            print(f"| {K} | {partitions} | {np.mean(stale):,.0f} | {change} |", flush=True)


if __name__ == "__main__":
    main()
