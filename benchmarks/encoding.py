"""Milliseconds to encode a text with MiniLM, beside an earlier release, sentence-transformers and fastembed.

    python benchmarks/encoding.py DATA_FOLDER [--earlier CHECKOUT] [--peers PYTHON] [--texts 1000] [--threads 1]

PYTHON is that of an environment with sentence-transformers and fastembed, which run with their defaults. Each round
gives each contender a new process and an empty cache. Times are the best round's, and leave out loading the model.
"""

import argparse
import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

CORPORA = ("stackoverflow", "ag_news_8k")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_ENCODER = "Xenova/all-MiniLM-L6-v2"
Encode = Callable[[list[str]], Any]


def by_mmreg(n_threads: int) -> Encode:
    from mmreg.data.encoder import encode

    return lambda texts: encode(texts, ENCODER)


def by_sentence_transformers(n_threads: int) -> Encode:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(ENCODER, device="cpu").encode


def by_fastembed(n_threads: int) -> Encode:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub import hf_hub_download

    hf_hub_download(ONNX_ENCODER, "onnx/model.onnx")
    for file in ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"):
        folder = Path(hf_hub_download(ONNX_ENCODER, file)).parent
    TextEmbedding.add_custom_model(ONNX_ENCODER, PoolingType.MEAN, True, ModelSource(hf=ONNX_ENCODER), dim=384)
    model = TextEmbedding(ONNX_ENCODER, threads=n_threads, specific_model_path=str(folder))
    return lambda texts: list(model.embed(texts))


CONTENDERS = {
    "mmreg": by_mmreg,
    "earlier": by_mmreg,
    "sentence-transformers": by_sentence_transformers,
    "fastembed": by_fastembed,
}


def sample(folder: Path, corpus: str, n_texts: int) -> list[str]:
    with gzip.open(folder / "corpora" / f"{corpus}.jsonl.gz", "rt", encoding="utf-8") as lines:
        distinct = {json.loads(line)["text"] for line in lines}
    return random.Random(0).sample(sorted(distinct), n_texts)


def time_here(options: argparse.Namespace) -> dict[str, float]:
    encode = CONTENDERS[options.contender](options.threads)
    clock = time.process_time if options.cpu_time else time.perf_counter

    def seconds(texts: list[str]) -> float:
        began = clock()
        encode(texts)
        return clock() - began

    seconds(["first"])
    fixed = seconds(["second"])  # the earlier release loads its model in every call
    return {
        corpus: 1000 * (seconds(sample(options.data, corpus, options.texts)) - fixed) / options.texts
        for corpus in CORPORA
    }


def time_apart(contender: str, options: argparse.Namespace) -> dict[str, float]:
    python = sys.executable if CONTENDERS[contender] is by_mmreg else options.peers
    with tempfile.TemporaryDirectory() as cache:
        settings = {"MMREG_CACHE_DIR": cache, "HF_HUB_DISABLE_TELEMETRY": "1"}
        settings |= dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(options.threads))
        if contender == "earlier":
            settings["PYTHONPATH"] = str(options.earlier)
        command = [python, __file__, *sys.argv[1:], "--contender", contender]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{contender} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--peers")
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    parser.add_argument("--contender", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.contender:
        print(json.dumps(time_here(options)))
        return
    names = ["mmreg"]
    if options.earlier:
        names.append("earlier")
    if options.peers:
        names += ["sentence-transformers", "fastembed"]
    rounds = [{name: time_apart(name, options) for name in names} for _ in range(options.rounds)]
    for corpus in CORPORA:
        best = {name: min(each[name][corpus] for each in rounds) for name in names}
        for name, milliseconds in best.items():
            print(f"{corpus:15} {name:22} {milliseconds:6.2f} ms  {milliseconds / best['mmreg']:5.2f} times mmreg's")


if __name__ == "__main__":
    main()
