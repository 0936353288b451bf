"""Each tool's way to fit the same tokens: under the same fixed priors, or with its own defaults.

A contender takes (counts, K, sweeps) and returns (seconds, topics). The peers' seconds leave out loading the
documents; mmreg's cover the whole call of `fit`. Every tool is imported late, so a process holds only its own.
"""

import contextlib
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

ALPHA = 0.1
GAMMA = 0.01
INFERENCE_TRAINING_SWEEPS = 20
UNTIMED_SWEEPS = 10
Result = tuple[float, np.ndarray | None]
_compiled: set[Any] = set()


def timed(call: Callable[[], Any]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def token_lists(X: sparse.csr_array) -> Iterator[list[str]]:
    names = np.array([f"w{word}" for word in range(X.shape[1])], object)
    for first, end in zip(X.indptr, X.indptr[1:], strict=False):
        yield np.repeat(names[X.indices[first:end]], X.data[first:end]).tolist()


def by_column(topics: Any, words: Any, n_words: int) -> np.ndarray:
    ordered = np.zeros((len(topics), n_words), np.float32)
    ordered[:, [int(word[1:]) for word in words]] = topics
    return ordered


def targets(X: sparse.csr_array) -> np.ndarray:
    """A standardized target that depends on the words, with noise."""
    random = np.random.default_rng(0)
    signal = X @ random.normal(size=X.shape[1]) / X.sum(axis=1)
    noisy = signal / signal.std() + random.normal(size=len(signal))
    return (noisy - noisy.mean()) / noisy.std()


def gini_loop(counts: np.ndarray) -> float:
    squares = 0.0
    total = 0.0
    for count in counts:
        squares += count * count
        total += count
    return 1 - squares / total**2


def gini_numpy(counts: np.ndarray) -> float:
    return 1 - ((counts / counts.sum()) ** 2).sum()


def _mmreg_model(K: int, sweeps: int, regularizers: str = "", supervised: bool = False, **settings: Any) -> Any:
    import mmreg

    own_entropy = mmreg.Sum(lambda n: n * math.log2(n) if n else 0.0, lambda total, n: math.log2(n) - total / n)
    known = {
        "word": mmreg.WordEntropy(),
        "doc": mmreg.DocEntropy(),
        "own_sum": mmreg.Aggregate(own_entropy, "word", variance=0.5),
        "gini_loop": mmreg.Aggregate(gini_loop, "word", variance=0.1),
        "gini_numpy": mmreg.Aggregate(gini_numpy, "word", variance=0.1),
    }
    model = mmreg.SLDA(response_variance=1.0) if supervised else mmreg.LDA()
    model.set_params(n_components=K, alpha=ALPHA, gamma=GAMMA, n_sweeps=sweeps, trace_every=0, **settings)
    return model.set_params(regularizers=[known[name] for name in regularizers.split()])


def _compile(model: Any, X: sparse.csr_array, y: np.ndarray, **inputs: Any) -> None:
    """Compiling isn't timed. A large corpus has kernels of its own, so this starts a fit on the whole of it."""

    def stop_after_a_sweep(progress: Any) -> None:
        if progress.sweep:
            raise InterruptedError

    if repr(model) not in _compiled:
        _compiled.add(repr(model))
        with contextlib.suppress(InterruptedError):
            model.fit(X, y, callback=stop_after_a_sweep, **inputs)


def mmreg_fit(X: sparse.csr_array, K: int, sweeps: int, last_state: bool = False, **settings: Any) -> Result:
    y = targets(X) if settings.get("supervised") else np.zeros(X.shape[0])
    model = _mmreg_model(K, sweeps, **settings)
    _compile(model, X, y)
    if last_state:
        model.set_params(burn_in=sweeps - 1)
    return timed(lambda: model.fit(X, y)), model.components_.astype(np.float32)


def mmreg_defaults(
    X: sparse.csr_array, K: int, sweeps: int, supervised: bool = False, links: Any = None, n_jobs: int = 1
) -> Result:
    """LDA; LDA with `neighbors` over the links; or SLDA with `word` and `doc`. Nothing else is set."""
    # Making up the targets copies the counts. That comes before the imports, as for tomotopy, or it would set the peak.
    y = targets(X) if supervised else np.zeros(X.shape[0])
    import mmreg

    model = mmreg.LDA()
    if supervised:
        model = mmreg.SLDA(regularizers=[mmreg.WordEntropy(), mmreg.DocEntropy()])
    if links is not None:
        model.set_params(regularizers=[mmreg.Neighbors()])
    model.set_params(n_components=K, n_jobs=n_jobs)
    _compile(model, X, y, links=links)
    model.set_params(n_sweeps=sweeps)
    return timed(lambda: model.fit(X, y, links=links)), model.components_.astype(np.float32)


def mmreg_settled(X: sparse.csr_array, K: int, sweeps: int) -> Result:
    """Times that many sweeps alone, after UNTIMED_SWEEPS."""
    ends = {}
    model = _mmreg_model(K, UNTIMED_SWEEPS + sweeps)
    model.fit(X, callback=lambda progress: ends.update({progress.sweep: time.perf_counter()}))
    return ends[model.n_sweeps] - ends[UNTIMED_SWEEPS], model.components_.astype(np.float32)


def mmreg_infer(X: sparse.csr_array, K: int, sweeps: int) -> Result:
    model = _mmreg_model(K, INFERENCE_TRAINING_SWEEPS, n_inference_sweeps=sweeps).fit(X[::2])
    model.transform(X[1::2])  # many documents have a kernel of their own, and compiling isn't timed
    return timed(lambda: model.transform(X[1::2])), None


def _tomotopy_model(X: sparse.csr_array, K: int, supervised: bool = False, defaults: bool = False) -> Any:
    import tomotopy

    settings = {"k": K, "alpha": ALPHA, "eta": GAMMA, "seed": 0}
    model = tomotopy.SLDAModel(vars="l", **settings) if supervised else tomotopy.LDAModel(**settings)
    if not defaults:  # tomotopy's defaults are these same priors, but with α learnt
        model.optim_interval = 0
    if supervised:
        for tokens, y in zip(token_lists(X), targets(X), strict=True):
            model.add_doc(tokens, y=[y])
    else:
        for tokens in token_lists(X):
            model.add_doc(tokens)
    model.train(0, workers=1)
    return model


def tomotopy_fit(X: sparse.csr_array, K: int, sweeps: int, untimed: int = 0, **kind: bool) -> Result:
    model = _tomotopy_model(X, K, **kind)
    model.train(untimed, workers=1)
    seconds = timed(lambda: model.train(sweeps, workers=1))
    return seconds, by_column([model.get_topic_word_dist(k) for k in range(K)], model.used_vocabs, X.shape[1])


def tomotopy_infer(X: sparse.csr_array, K: int, sweeps: int) -> Result:
    model = _tomotopy_model(X[::2], K)
    model.train(INFERENCE_TRAINING_SWEEPS, workers=1)
    documents = [model.make_doc(tokens) for tokens in token_lists(X[1::2])]
    # Its default, one document at a time, is several times slower.
    return timed(lambda: model.infer(documents, sweeps, workers=1, together=True)), None


def topica_fit(X: sparse.csr_array, K: int, sweeps: int, sampler: str) -> Result:
    import topica

    corpus = topica.Corpus.from_documents(list(token_lists(X)))
    model = topica.LDA(K, alpha_sum=K * ALPHA, beta=GAMMA, optimize_interval=0, sampler=sampler, num_threads=1)
    options = {"num_samples": 1, "sample_interval": 1, "keep_theta_draws": False, "check_every": 0, "progress": False}
    seconds = timed(lambda: model.fit(corpus, iters=sweeps - 1, **options))  # its one sample is one more sweep
    return seconds, by_column(model.topic_word, model.vocabulary, X.shape[1])


def mallet_fit(X: sparse.csr_array, K: int, sweeps: int) -> Result:
    """Timed from the log's line for the loaded corpus to its line for the end of sampling."""
    with tempfile.TemporaryDirectory() as name:
        text, instances, counts = (Path(name) / file for file in ("text", "instances", "counts"))
        text.write_text("".join(f"d x {' '.join(tokens)}\n" for tokens in token_lists(X)))
        reading = ["--input", text, "--output", instances, "--keep-sequence", "--token-regex", r"\S+"]
        subprocess.run(["mallet", "import-file", *reading], check=True, capture_output=True)
        options = {"input": instances, "num-topics": K, "alpha": K * ALPHA, "beta": GAMMA, "num-iterations": sweeps}
        options |= {"random-seed": 1, "show-topics-interval": 0, "word-topic-counts-file": counts}
        command = ["mallet", "train-topics"]
        for key, value in options.items():
            command += [f"--{key}", str(value)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
            seen = {line.partition(":")[0]: time.perf_counter() for line in process.stdout or ()}
        topics = np.full((K, X.shape[1]), GAMMA, np.float32)
        for _, word, *pairs in map(str.split, counts.read_text().splitlines()):
            for topic, count in (pair.split(":") for pair in pairs):
                topics[int(topic), int(word[1:])] += int(count)
    return seen["Total time"] - seen["total tokens"], topics


def gensim_fit(X: sparse.csr_array, K: int, passes: int) -> Result:
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    corpus = list(Sparse2Corpus(sparse.csr_matrix(X), documents_columns=False))
    words = dict(enumerate(map(str, range(X.shape[1]))))
    settings = {"alpha": ALPHA, "eta": GAMMA, "passes": passes, "eval_every": None, "random_state": 0}
    model = LdaModel(num_topics=K, id2word=words, dtype=np.float64, **settings)  # float32 underflows at large K
    return timed(lambda: model.update(corpus)), model.get_topics().astype(np.float32)


def sklearn_fit(X: sparse.csr_array, K: int, passes: int) -> Result:
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(K, doc_topic_prior=ALPHA, topic_word_prior=GAMMA, max_iter=passes, random_state=0)
    return timed(lambda: model.fit(X)), model.components_.astype(np.float32)


def links_file(corpus_file: Path) -> Path:
    return corpus_file.with_suffix(".links.npz")


def takes_links(contender: Callable[..., Result]) -> bool:
    return "links" in getattr(contender, "keywords", ())


class Measurement(NamedTuple):
    seconds: float
    topics: np.ndarray | None
    peak_megabytes: float


def measure(contender: Callable[..., Result], corpus_file: Path, K: int, sweeps: int) -> Measurement:
    """Run a contender in this process, which should be the contender's own."""
    inputs = {"links": sparse.load_npz(links_file(corpus_file))} if takes_links(contender) else {}
    seconds, topics = contender(sparse.csr_array(sparse.load_npz(corpus_file)), K, sweeps, **inputs)
    return Measurement(seconds, topics, _peak_megabytes())


def _peak_megabytes() -> float:
    """Linux only. getrusage would also count what the parent held when it started this process."""
    status = Path(f"/proc/{os.getpid()}/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), math.nan)
