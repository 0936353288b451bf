"""CPU time and peak memory of LDA with `neighbors`, on 20,000 generated documents with vectors and on 200,000.

python benchmarks/neighbors_scaling.py
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil
from scipy import sparse

import mmreg
from mmreg.evaluation.communities import nmi

N_CLASSES = 20
N_WORDS = 10_000
LENGTH = 10
WIDTH = 384
N_FACTORS = 32


def generated(n_documents: int) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """(counts, vectors, classes). Like real ones, the vectors vary in far fewer directions than they have."""
    random = np.random.default_rng(0)
    classes = random.integers(N_CLASSES, size=n_documents)
    words = (classes[:, None] * (N_WORDS // N_CLASSES) + random.zipf(1.2, (n_documents, LENGTH))) % N_WORDS
    entries = np.ones(words.size, np.int32), (np.repeat(np.arange(n_documents), LENGTH), words.ravel())
    factors = random.normal(size=(N_CLASSES, N_FACTORS))[classes] + random.normal(size=(n_documents, N_FACTORS))
    vectors = factors.astype(np.float32) @ random.standard_normal((N_FACTORS, WIDTH), np.float32)
    return sparse.csr_array(entries, (n_documents, N_WORDS)), vectors, classes


def measure(n_documents: int) -> tuple[float, float, float]:
    """(CPU seconds, MB of peak memory above that of a process with its kernels loaded, NMI). Linux only."""
    model = mmreg.LDA(N_CLASSES, regularizers=[mmreg.Neighbors()])
    counts, vectors, _ = generated(6000)
    model.fit(counts[:500], embeddings=vectors[:500])
    before = psutil.Process().memory_info().rss
    counts, vectors, classes = generated(n_documents)
    began = time.process_time()
    model.fit(counts, embeddings=vectors)
    seconds = time.process_time() - began
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, (peak - before) / 1e6, nmi(model.doc_topics_, classes)


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        first, large, second = np.array(list(pool.map(measure, [20_000, 200_000, 20_000])))
    small = (first + second) / 2
    print("| Documents | Seconds | MB | NMI |\n|---|---|---|---|")
    for title, figures in {"20,000": small, "200,000": large, "Ratio": large / small}.items():
        print("| {} | {:.1f} | {:.1f} | {:.3f} |".format(title, *figures))
