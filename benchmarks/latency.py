"""Milliseconds for one text of 40 words through a fitted model, beside tomotopy, one encoding and an earlier release.

    python benchmarks/latency.py DATA_FOLDER time [--earlier CHECKOUT] [--large 200000] [--rounds 3]
    python benchmarks/latency.py DATA_FOLDER memory [--calls 100000] [--model lda]

Models have 20 topics of ag_news_8k, and sample a new text for 100 sweeps. tomotopy is given the text split at spaces,
without stop words. Contenders take turns, text by text, on one thread. The earlier release takes a turn after each
round, in a process of its own. Times are medians. The large model's training vectors are real ones with noise added.
"""

import argparse
import gc
import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

import mmreg

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
N_TOPICS = 20
N_WORDS = 40
N_NEW = 100
N_SWEEPS = 30  # of training, on which the time of a new text hardly depends
N_EARLIER_CALLS = 10
Call = Callable[[str], Any]


class NoisyCopies:
    """An encoder for a large corpus of repeated texts, which would take minutes to encode. New texts are real."""

    def __init__(self, texts: list[str]) -> None:
        from mmreg.plugins import encode, open_encoder

        self._vectors = encode(texts, ENCODER)
        self._real = open_encoder(ENCODER)

    def encode(self, texts: list[str]) -> np.ndarray:
        if len(texts) == 1:
            return self._real.encode(texts)
        copies = np.resize(self._vectors, (len(texts), self._vectors.shape[1]))
        return copies + 0.03 * np.random.default_rng(0).standard_normal(copies.shape, np.float32)


def read(folder: Path) -> tuple[pd.DataFrame, list[str]]:
    """The training table, and the new texts."""
    table = pd.read_json(folder / "corpora/ag_news_8k.jsonl.gz", lines=True, dtype=False)
    table = table.sample(frac=1, random_state=0, ignore_index=True)
    words = " ".join(table["text"][-3 * N_NEW :]).split()
    new = [" ".join(words[number * N_WORDS :][:N_WORDS]) for number in range(N_NEW)]
    return table[: -3 * N_NEW], new


def lda(*regularizers: Any, **settings: Any) -> mmreg.LDA:
    return mmreg.LDA(N_TOPICS, regularizers=regularizers, n_sweeps=N_SWEEPS).set_params(**settings)


def mmreg_call(name: str, table: pd.DataFrame) -> Call:
    texts = table["text"].tolist()
    classes = table["label"].astype(str)
    if name == "slda":
        slda = mmreg.SLDA(N_TOPICS, n_sweeps=N_SWEEPS).fit(texts, pd.factorize(classes)[0])
        return lambda text: slda.predict([text])
    if name == "dmr":
        covariates = classes.to_frame()
        dmr = mmreg.models.DMR(N_TOPICS, n_sweeps=N_SWEEPS).fit(texts, covariates=covariates)
        return lambda text: dmr.transform([text], covariates=covariates[:1])
    if name == "labels":
        coded = lda(mmreg.Labels(), mmreg.Neighbors()).fit(texts, labels=classes.where(table.index < 100))
        return lambda text: coded.predict_labels([text])
    model = lda(mmreg.Neighbors(encoder=ENCODER)) if name == "encoder" else lda()
    model.fit(texts)
    return lambda text: model.transform([text])


def large_call(texts: list[str], n_documents: int) -> Call:
    repeated = [f"{texts[number % len(texts)]} {number}" for number in range(n_documents)]
    model = lda(mmreg.Neighbors(encoder=NoisyCopies(texts), check_order=False), n_sweeps=3).fit(repeated)
    return lambda text: model.transform([text])


def encoding_call() -> Call:
    from mmreg.plugins import open_encoder

    encoder = open_encoder(ENCODER)
    return lambda text: encoder.encode([text])


def tomotopy_call(texts: list[str]) -> Call:
    import tomotopy

    stop_words = mmreg.Tokenizer().analyzer().stop_words

    def words(text: str) -> list[str]:
        return [word for word in text.lower().split() if word not in stop_words]

    model = tomotopy.LDAModel(k=N_TOPICS, min_df=3, seed=0)
    for text in texts:
        model.add_doc(words(text))
    model.train(N_SWEEPS, workers=1)
    return lambda text: model.infer(model.make_doc(words(text)), iterations=100, workers=1)


def take_turns(calls: dict[str, Call], texts: list[str], options: argparse.Namespace) -> dict[str, list[float]]:
    clock = time.process_time if options.cpu_time else time.perf_counter
    for call in calls.values():
        call(texts[0])
    milliseconds = defaultdict(list)
    for text in texts[1:]:
        for name, call in calls.items():
            began = clock()
            call(text)
            milliseconds[name].append(1000 * (clock() - began))
    return milliseconds


def as_earlier_release(options: argparse.Namespace) -> None:
    """Its models are fitted in the first round, and kept in the scratch folder."""
    table, new = read(options.data)
    kept = options.scratch / "models.pickle"
    if not kept.exists():
        texts = table["text"].tolist()
        # It loads the encoder in every call, which dwarfs the search, so a few training texts will do.
        fitted = {"lda": lda().fit(texts), "encoder": lda(mmreg.Neighbors(encoder=ENCODER)).fit(texts[:500])}
        kept.write_bytes(pickle.dumps(fitted))
    models = pickle.loads(kept.read_bytes())
    calls = {f"earlier {name}": lambda text, model=model: model.transform([text]) for name, model in models.items()}
    with tempfile.TemporaryDirectory() as empty:
        os.environ["MMREG_CACHE_DIR"] = empty
        print(json.dumps(take_turns(calls, new[: N_EARLIER_CALLS + 1], options)))


def earlier_turn(checkout: Path, scratch: str) -> dict[str, list[float]]:
    command = [sys.executable, __file__, *sys.argv[1:], "--scratch", scratch]
    settings = {"PYTHONPATH": str(checkout), "MMREG_CACHE_DIR": scratch}
    done = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def report_times(options: argparse.Namespace) -> None:
    table, new = read(options.data)
    texts = table["text"].tolist()
    calls = {"tomotopy": tomotopy_call(texts)}
    calls |= {name: mmreg_call(name, table) for name in ("lda", "slda", "dmr", "labels", "encoder")}
    calls["one encoding"] = encoding_call()
    if options.large:
        calls[f"encoder, {options.large:,} documents"] = large_call(texts, options.large)
    milliseconds = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(options.rounds):
            found = take_turns(calls, new, options)
            if options.earlier:
                found |= earlier_turn(options.earlier, scratch)
            for name, values in found.items():
                milliseconds[name] += values
    medians = {name: np.median(values) for name, values in milliseconds.items()}
    for name, median in medians.items():
        yardstick = "one encoding" if "encod" in name else "tomotopy"
        print(f"{name:28} {median:7.2f} ms  {median / medians[yardstick]:6.2f} times {yardstick}")


def report_memory(options: argparse.Namespace) -> None:
    """Every text is new, and has a word that no other has."""
    table, new = read(options.data)
    call = mmreg_call(options.model, table)
    for number in range(1, options.calls + 1):
        call(f"{new[number % N_NEW]} word{number}")
        if number % max(options.calls // 10, 1) == 0:
            gc.collect()
            print(f"{number:8,} calls: {psutil.Process().memory_info().rss / 2**20:.1f} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("measure", choices=["time", "memory"])
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--large", type=int, default=200_000, help="training documents, or 0 for no large model")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--model", choices=["lda", "slda", "dmr", "labels", "encoder"], default="lda")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    parser.add_argument("--scratch", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    if options.scratch:
        as_earlier_release(options)
    elif options.measure == "time":
        report_times(options)
    else:
        report_memory(options)


if __name__ == "__main__":
    main()
