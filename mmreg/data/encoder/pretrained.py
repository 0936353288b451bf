"""A sentence-transformers model by name or folder. It shares many texts out among threads, and caches their vectors."""

import functools
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import numpy as np

from mmreg.data.cores import allowed_threads
from mmreg.data.encoder.cache import VectorCache
from mmreg.data.encoder.network import Network
from mmreg.data.encoder.pins import locate
from mmreg.data.encoder.recipe import read_recipe

_WORTH_CACHING = 16  # texts. Fewer are a service's requests, which would wait for the disk and then fill it
# A chunk is one thread's job and one write to the cache, and so the most that an interruption costs a thread.
_TEXTS_IN_CHUNK = 256
_CHARACTERS_IN_CHUNK = 40_000


class Pretrained:
    """The weights are loaded when first needed, and then kept. Any thread may call the methods."""

    def __init__(self, name: str | os.PathLike, *, download: bool) -> None:
        folder, self._pin = locate(name, download=download)
        self._recipe = read_recipe(folder, self._pin.method)
        self._network: Network | None = None
        self._loading = threading.Lock()

    def encode(self, texts: list[str]) -> np.ndarray:
        """A row for each text. A few texts skip the cache."""
        if len(texts) < _WORTH_CACHING:
            return self._loaded().vectors(texts)
        return self.encode_with_cache(texts)

    def encode_with_cache(self, texts: list[str]) -> np.ndarray:
        cache = VectorCache(self._pin, self._recipe.width)
        found = cache.read(texts)
        missing = [text for text in texts if text not in found]
        if missing:
            found |= _computed(missing, self._loaded(), cache)
        return np.array([found[text] for text in texts], np.float32).reshape(len(texts), self._recipe.width)

    def _loaded(self) -> Network:
        with self._loading:
            # A forked process, such as a web server's worker, inherits a network without its threads.
            if self._network is None or self._network.process != os.getpid():
                folder, pin = locate(str(self._pin), download=False)  # the files may have changed by now
                self._network = _last_network(folder, pin.digest, pin.method, allowed_threads(), os.getpid())
            return self._network


@functools.lru_cache(maxsize=1)
def _last_network(folder: Path, digest: str, method: int, n_threads: int, process: int) -> Network:
    """Folds, edits and repeated calls share one copy of the weights."""
    return Network(folder, read_recipe(folder, method), n_threads)


def _computed(texts: list[str], network: Network, cache: VectorCache) -> dict[str, np.ndarray]:
    from tqdm import tqdm

    def complete(chunk: list[str]) -> dict[str, np.ndarray]:
        by_other_jobs = cache.read(chunk)
        wanted = [text for text in chunk if text not in by_other_jobs]
        new = dict(zip(wanted, network.vectors(wanted), strict=True))
        cache.write(new)
        return by_other_jobs | new

    chunks = _chunks(texts, network.n_threads)
    random.Random().shuffle(chunks)  # each job takes its own order, so that parallel jobs share the work
    found: dict[str, np.ndarray] = {}
    pool = ThreadPoolExecutor(network.n_threads)
    try:
        with tqdm(desc="Encoding", total=len(texts), unit=" texts", delay=2, mininterval=1, smoothing=0) as progress:
            for job in as_completed([pool.submit(complete, chunk) for chunk in chunks]):
                found |= job.result()
                progress.update(len(job.result()))
    finally:
        pool.shutdown(cancel_futures=True)
    return found


def _chunks(texts: list[str], n_threads: int) -> list[list[str]]:
    """Texts of like length go together, since a batch takes windows of one length only."""
    room = min(_CHARACTERS_IN_CHUNK, sum(map(len, texts)) / n_threads)
    chunks: list[list[str]] = [[]]
    n_characters = 0
    for text in sorted(texts, key=len):
        if len(chunks[-1]) == _TEXTS_IN_CHUNK or n_characters >= room:
            chunks.append([])
            n_characters = 0
        chunks[-1].append(text)
        n_characters += len(text)
    return chunks
