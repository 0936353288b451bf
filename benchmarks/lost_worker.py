"""One large fit on two local Dask workers, of which one is killed midway. Prints its times and every peak of memory.

    python benchmarks/lost_worker.py

The corpus is the generated one, `--copies` times over, as token lists in Parquet. Linux only.
"""

import argparse
import multiprocessing
import os
import signal
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from cluster import N_FILES, write_corpus
from distributed import Client
from sklearn.base import clone

import mmreg
from mmreg.cluster import Cluster, ParquetCorpus
from mmreg.cluster.workers import local_cluster


def peak_gigabytes(process: int) -> float:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 / 1e9 for line in lines if line.startswith("VmHWM"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--documents", type=int, default=188_000, help="in each copy")
    parser.add_argument("--components", type=int, default=20)
    parser.add_argument("--sweeps", type=int, default=10)
    parser.add_argument("--compare", action="store_true", help="fit on two threads too, and stop if the results differ")
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    tokenizer = mmreg.Tokenizer(stop_words=None, min_df=1)
    model = mmreg.LDA(options.components, n_sweeps=options.sweeps, tokenizer=tokenizer)
    peaks = {}
    ends = []
    midway = options.sweeps // 2

    with tempfile.TemporaryDirectory() as name:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            n_tokens = options.copies * pool.submit(write_corpus, Path(name), options.documents).result()
        folder = Path(name, "corpus")
        for number in range(N_FILES, N_FILES * options.copies):
            os.link(folder / f"{number % N_FILES}.parquet", folder / f"{number}.parquet")
        with local_cluster(2) as cluster, Client(cluster) as client:

            def watch(progress) -> None:
                ends.append(time.perf_counter())
                if progress.sweep == midway:
                    victim = min(client.run(os.getpid).values())
                    peaks["The killed worker"] = peak_gigabytes(victim)
                    os.kill(victim, signal.SIGKILL)

            began = time.perf_counter()
            model.fit(ParquetCorpus(folder), cluster=Cluster(client, checkpoint_every=midway - 1), callback=watch)
            whole = time.perf_counter() - began
            oldest_first = sorted(client.run(os.getpid).values())
            for title, process in zip(("The other", "The replacement"), oldest_first, strict=False):
                peaks[title] = peak_gigabytes(process)
        peaks["The driver"] = peak_gigabytes(os.getpid())
        if options.compare:
            documents = pq.read_table(folder)["text"].to_pylist()
            on_threads = clone(model).set_params(n_jobs=2).fit(documents)
            np.testing.assert_equal(on_threads.best_chain_.counts, model.best_chain_.counts)
            print("Two threads gave the same counts")
    sweeps = np.diff(ends)
    counts = model.best_chain_.counts
    print(f"{n_tokens:,} tokens, {len(counts['doc']):,} documents and {len(counts['word']):,} words")
    print(f"The fitted counts hold {counts['word'].sum(dtype=float):,.0f} tokens")
    print(f"{whole:.0f} s in all: {ends[0] - began:.0f} reading, {sweeps[0]:.0f} dealing out and the first sweep,")
    print(f"{np.median(sweeps):.1f} for a median sweep, and {sweeps[midway]:.0f} for the one after the loss")
    print("Peak GB:", ", ".join(f"{title} {size:.2f}" for title, size in peaks.items()))


if __name__ == "__main__":
    main()
