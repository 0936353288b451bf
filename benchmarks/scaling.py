"""How a fit's CPU time and memory grow with the corpus, up to ten times the tokens of 20 Newsgroups.

python benchmarks/scaling.py
"""

import tempfile
import time
from pathlib import Path

import contenders
from scipy import sparse
from speed import own_process

K = 20
SWEEPS = 10


def fit_in_cpu_time(X: sparse.csr_array, n_components: int, sweeps: int) -> contenders.Result:
    contenders.mmreg_fit(X[:50], n_components, sweeps)  # loads the kernels
    began = time.process_time()
    contenders.mmreg_fit(X, n_components, sweeps)
    return time.process_time() - began, None


def main() -> None:
    from corpora import generated

    corpus = generated()
    print("| Tokens | ns a token a sweep | Peak MB |\n|---:|---:|---:|")
    for tenths in (1, 3, 10):
        part = corpus[: corpus.shape[0] * tenths // 10]
        with tempfile.TemporaryDirectory() as folder, own_process() as process:
            file = Path(folder, "counts.npz")
            sparse.save_npz(file, part, compressed=False)
            seconds, _, peak = process.submit(contenders.measure, fit_in_cpu_time, file, K, SWEEPS).result()
        print(f"| {part.sum():,} | {seconds * 1e9 / SWEEPS / part.sum():.0f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
