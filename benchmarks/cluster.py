"""Two local Dask workers against one process, per sweep, on the generated corpus. Prints a Markdown table.

    python benchmarks/cluster.py

The workers read token lists from Parquet. Every contender lives in processes of its own, and they take turns.
"""

import argparse
import hashlib
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from corpora import generated
from scipy import sparse

import mmreg
from mmreg.cluster import ParquetCorpus

N_FILES = 8
CASES = {
    "LDA, burn-in, no trace": {"trace_every": 0},
    "LDA, averaging and tracing every sweep": {"burn_in": 0},
    "SLDA with word and doc, averaging and tracing every sweep": {"burn_in": 0, "supervised": True},
}


class Outcome(NamedTuple):
    """What a contender sends once its fit is over."""

    fingerprint: str
    peak_mib: float
    workers_peak_mib: list[float]


def write_corpus(folder: Path, n_documents: int) -> int:
    """Write the generated corpus as counts, and as token lists in Parquet. Returns the number of tokens."""
    counts = generated(n_documents)
    words = pa.array([f"w{number:06}" for number in range(counts.shape[1])])  # so that they sort as the columns do
    target = np.random.default_rng(0).normal(size=n_documents)
    sparse.save_npz(folder / "counts.npz", counts, compressed=False)
    np.save(folder / "target.npy", target)
    (folder / "corpus").mkdir()
    for number, rows in enumerate(np.array_split(np.arange(n_documents), N_FILES)):
        part = counts[rows]
        ends = np.append(0, part.sum(axis=1).cumsum()).astype(np.int32)
        lists = pa.ListArray.from_arrays(ends, words.take(np.repeat(part.indices, part.data)))
        pq.write_table(pa.table({"text": lists, "label": target[rows]}), folder / f"corpus/{number}.parquet")
    return int(counts.sum())


def build(case: str, n_components: int, n_sweeps: int) -> mmreg.LDA:
    settings = {"alpha": 0.1, "gamma": 0.01, "n_sweeps": n_sweeps, "burn_in": n_sweeps - 1} | CASES[case]
    settings |= {"partitions": 8, "block_moves": False}
    settings["tokenizer"] = mmreg.Tokenizer(stop_words=None, min_df=1, count_once=False)
    if not settings.pop("supervised", False):
        return mmreg.LDA(n_components, **settings)
    regularizers = [mmreg.WordEntropy(), mmreg.DocEntropy()]
    return mmreg.SLDA(n_components, regularizers=regularizers, response_variance=1.0, **settings)


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def contend(pipe, folder: Path, model: mmreg.LDA, name: str) -> None:
    """Run a sweep for each message on the pipe, and answer with the sweep's seconds. At the end, send an Outcome."""
    began = 0.0

    def take_turns(progress) -> None:
        nonlocal began
        if progress.sweep:
            pipe.send(time.perf_counter() - began)
            pipe.recv()
            began = time.perf_counter()

    if name == "cluster":
        from distributed import Client

        from mmreg.cluster.workers import local_cluster

        with local_cluster(2) as cluster, Client(cluster) as client:
            model.fit(ParquetCorpus(folder / "corpus"), cluster=client, callback=take_turns)
            workers_peaks = list(client.run(peak_mib).values())
    else:
        X = sparse.load_npz(folder / "counts.npz")
        y = np.load(folder / "target.npy")
        model.set_params(n_jobs=2 if name == "threads" else 1).fit(X, y, callback=take_turns)
        workers_peaks = []
    peak = peak_mib()
    chain = model.best_chain_
    arrays = [*chain.counts.values(), *chain.parameters.values(), *chain.trace.values()]
    content = b"".join(array.tobytes() for array in arrays)
    pipe.send(Outcome(hashlib.sha256(content).hexdigest(), peak, workers_peaks))


def compare(context, folder: Path, case: str, n_components: int, n_timed: int) -> str:
    # The first sweep follows the set-up, and the last is always traced, so neither is timed.
    model = build(case, n_components, n_timed + 2)
    pipes = {}
    seconds = {}
    with ExitStack() as stack:
        for name in ("one", "threads", "cluster"):
            pipes[name], theirs = context.Pipe()
            process = context.Process(target=contend, args=(theirs, folder, model, name))
            process.start()
            theirs.close()
            stack.callback(process.join)
            stack.callback(pipes[name].close)
        for name, pipe in pipes.items():
            pipe.recv()
            seconds[name] = []
        for _ in range(n_timed + 1):
            for name, pipe in pipes.items():
                pipe.send(None)
                seconds[name].append(pipe.recv())
        for pipe in pipes.values():
            pipe.send(None)
        outcomes = {name: pipe.recv() for name, pipe in pipes.items()}
    if len({outcome.fingerprint for outcome in outcomes.values()}) > 1:
        raise SystemExit(f"{case}: the results differ.")
    one, threads, cluster = (np.median(times[:-1]) for times in seconds.values())
    peaks = [outcomes["one"].peak_mib, outcomes["cluster"].peak_mib, max(outcomes["cluster"].workers_peak_mib)]
    memory = [f"{peak:,.0f}" for peak in peaks]
    speeds = [f"{one:.2f}", *(f"{time:.2f} ({one / time:.2f}×)" for time in (threads, cluster))]
    return f"| {' | '.join([case, *speeds, 'yes', *memory])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=188_000)
    parser.add_argument("--components", type=int, default=100)
    parser.add_argument("--sweeps", type=int, default=5, help="how many are timed")
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as name:
        with ProcessPoolExecutor(1, context) as pool:  # a child's peak memory starts from its parent's
            n_tokens = pool.submit(write_corpus, Path(name), options.documents).result()
        print(f"{n_tokens:,} tokens, K = {options.components}, medians of {options.sweeps} sweeps.\n")
        times = "One process, s | Two threads, s | Two workers, s"
        print(f"| Case | {times} | Same result | One process, MiB | Driver, MiB | Larger worker, MiB |")
        print("|---" * 8 + "|")
        for case in CASES:
            print(compare(context, Path(name), case, options.components, options.sweeps), flush=True)


if __name__ == "__main__":
    main()
