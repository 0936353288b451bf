"""How near a sweep of LDA comes to what this machine allows, by its instructions and by its bytes. For x86-64 Linux.

python benchmarks/kernel_bound.py DATA_FOLDER [--issue-width 5] [--topics 20 100]

Instructions are counted by stepping through a stretch of a sweep, since virtual machines seldom have counters. The
bound by bytes is a pass that reads each token's row of word counts, and does nothing else.
"""

import argparse
import ctypes
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path

import corpora
import numpy as np
from contenders import ALPHA, GAMMA
from scipy import sparse

from mmreg.engine.compose import Bound, in_turn, total_log_weight, whole_move
from mmreg.engine.samplers import Sweep, fast_sweep
from mmreg.engine.streams import derive_key, one_stretch
from mmreg.engine.vectors import opaque
from mmreg.plugins import Counts, compile_kernel, mixture_term, prefetch_row, token_posterior
from mmreg.topics.tokens import token_groupings

SETTLING_SWEEPS = 30
N_ROUNDS = 9
N_STEPPED = 6000  # tokens
N_PRODUCTS = 10**7
CYCLES_PER_PRODUCT = 3  # the latency of an integer multiplication, on Intel's and AMD's cores
LOOKAHEAD = 12  # tokens
PTRACE_TRACEME = 0
PTRACE_SINGLESTEP = 9


def products(value: int) -> int:
    for _ in range(N_PRODUCTS):
        value = opaque(value * value)
    return value


def read_rows(words: np.ndarray, counts: np.ndarray) -> int:
    total = 0
    width = counts.shape[1]
    for site in range(len(words) - LOOKAHEAD):
        prefetch_row(counts, words[np.uint64(site + LOOKAHEAD)])
        total += counts[words[site], np.uint64(width - 1)]
    return total


def n_instructions(call: Callable[[], object]) -> int:
    """Those of one call, which a copy of this process makes, and of the signals around it."""
    ptrace = ctypes.CDLL(None).ptrace
    child = os.fork()
    if not child:
        ptrace(PTRACE_TRACEME, 0, None, None)
        signal.raise_signal(signal.SIGSTOP)
        call()
        os._exit(0)
    n_steps = 0
    while os.WIFSTOPPED(os.waitpid(child, 0)[1]):
        if ptrace(PTRACE_SINGLESTEP, child, None, None):
            raise OSError("This process may not step through another.")
        n_steps += 1
    return n_steps


def settled_sweep(X: sparse.csr_array, K: int) -> tuple[Sweep, Counts]:
    counts = Counts(token_groupings(X, range(X.shape[1])), K)
    posterior = token_posterior(counts, mixture_term(counts, "doc", ALPHA), GAMMA)
    counts.assign(np.random.default_rng(0).integers(K, size=counts.n_sites))
    draw = posterior.draw
    mover = in_turn(whole_move(counts, posterior.terms.values()), Bound(draw.update, draw.state))
    sweep = fast_sweep(counts, one_stretch(0, counts.n_sites), draw, total_log_weight([]), mover)
    for number in range(SETTLING_SWEEPS):
        sweep(derive_key(number))
    return sweep, counts


def seconds(call: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began


def measure(X: sparse.csr_array, K: int, issue_width: int) -> list[str]:
    sweep, counts = settled_sweep(X, K)
    reading = compile_kernel(read_rows, counts["word"].groups, counts["word"].counts, allocates=False)
    multiplying = compile_kernel(products, 3)
    rounds = [
        (seconds(sweep, derive_key(SETTLING_SWEEPS + number)), seconds(reading), seconds(multiplying))
        for number in range(N_ROUNDS)
    ]
    of_sweep, of_reading, of_products = np.median(rounds, axis=0) * 1e9
    gigahertz = N_PRODUCTS * CYCLES_PER_PRODUCT / of_products
    on_stretch = sweep.with_arrays({})
    key = derive_key(0, 0)
    some = one_stretch(0, N_STEPPED)
    none = one_stretch(0, 0)
    in_stretch = n_instructions(lambda: on_stretch(some, key)) - n_instructions(lambda: on_stretch(none, key))
    per_token = in_stretch / N_STEPPED
    by_instructions = per_token / issue_width / gigahertz
    by_bytes = of_reading / counts.n_sites
    measured = of_sweep / counts.n_sites
    row_bytes = counts["word"].counts[0].nbytes
    cells = [f"{K}", f"{gigahertz:.1f}", f"{per_token:.0f}", f"{by_instructions:.1f}", f"{row_bytes}"]
    return [*cells, f"{by_bytes:.1f}", f"{measured:.1f}", f"{max(by_instructions, by_bytes) / measured:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--issue-width", type=int, default=5, help="instructions a cycle: 5 on Ice Lake, 6 on Zen 3")
    parser.add_argument("--topics", type=int, nargs="+", default=[20, 100])
    options = parser.parse_args()
    X, _ = corpora.newsgroups(options.data_folder)
    print("| K | GHz | Instructions | Their bound, ns | Bytes | Their bound, ns | Measured, ns | Share of the bound |")
    print("|---:" * 8 + "|")
    for K in options.topics:
        print("|", " | ".join(measure(X, K, options.issue_width)), "|", flush=True)


if __name__ == "__main__":
    main()
