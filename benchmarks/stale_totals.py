"""What the grid's stale totals cost in held-out perplexity on 20 Newsgroups, over several seeds.

python benchmarks/stale_totals.py DATA_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
from contenders import ALPHA, GAMMA
from corpora import newsgroups
from scipy import stats

import mmreg


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sweeps", type=int, default=150)
    options = parser.parse_args()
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
