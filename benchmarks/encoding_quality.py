"""What the encoder's two economies cost: int8 in place of float32, and reading only the opening of a long text.

python benchmarks/encoding_quality.py DATA_FOLDER precision [--texts 4000] [--seeds 3] [--corpora ...]
python benchmarks/encoding_quality.py DATA_FOLDER length [--texts 1000]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score

import mmreg
from mmreg.data.encoder.network import Network
from mmreg.data.encoder.pins import locate
from mmreg.data.encoder.recipe import Method, read_recipe
from mmreg.plugins import encode

SHORT_CORPORA = ("stackoverflow", "ag_news_8k", "search_snippets", "google_news_titles")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
PRECISIONS = {"float32": f"{ENCODER}#v2", "int8": f"{ENCODER}#v3"}
MOST_TOKENS = (250, 500, None)
N_NEIGHBORS = 10


def sample(folder: Path, corpus: str, n_texts: int) -> pd.DataFrame:
    table = pd.read_json(folder / "corpora" / f"{corpus}.jsonl.gz", lines=True, dtype=False)
    return table.sample(min(n_texts, len(table)), random_state=0)


def nmi(table: pd.DataFrame, vectors: np.ndarray, seed: int) -> float:
    model = mmreg.LDA(table["label"].nunique(), regularizers=[mmreg.Neighbors()], random_state=seed)
    model.fit(table["text"].tolist(), embeddings=vectors)
    return normalized_mutual_info_score(table["label"], model.doc_topics_.argmax(axis=1))


def by_precision(folder: Path, corpora: list[str], n_texts: int, n_seeds: int) -> None:
    for corpus in corpora:
        table = sample(folder, corpus, n_texts)
        vectors = {name: encode(table["text"], pin) for name, pin in PRECISIONS.items()}
        cosine = (vectors["float32"] * vectors["int8"]).sum(axis=1).mean()
        scores = {name: np.array([nmi(table, each, seed) for seed in range(n_seeds)]) for name, each in vectors.items()}
        change = scores["int8"] - scores["float32"]
        print(
            f"{corpus:20} cosine {cosine:.4f}  NMI in float32 {scores['float32'].mean():.4f}, in int8 "
            f"{scores['int8'].mean():.4f}: {change.mean():+.4f} ± {change.std(ddof=1) / np.sqrt(n_seeds):.4f}",
            flush=True,
        )


def by_length(folder: Path, n_texts: int) -> None:
    table = sample(folder, "20newsgroups", n_texts)
    classes = table["label"].to_numpy()
    model = locate(ENCODER, download=True)
    recipe = read_recipe(model.folder, model.pin.method)
    for most_tokens in MOST_TOKENS:
        network = Network(model.folder, recipe._replace(method=Method(True, most_tokens)), n_threads=1)
        began = time.process_time()
        vectors = network.vectors(table["text"].tolist())
        milliseconds = 1000 * (time.process_time() - began) / len(table)
        cosines = vectors @ vectors.T
        np.fill_diagonal(cosines, -1)
        nearest = np.argsort(-cosines, axis=1)[:, :N_NEIGHBORS]
        share = np.mean(classes[nearest] == classes[:, None])
        print(f"{most_tokens or 'all':>4} tokens: {share:.3f} of neighbors share the class, {milliseconds:.0f} CPU ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("economy", choices=["precision", "length"])
    parser.add_argument("--texts", type=int)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--corpora", nargs="+", default=SHORT_CORPORA)
    options = parser.parse_args()
    if options.economy == "precision":
        by_precision(options.data, options.corpora, options.texts or 4000, options.seeds)
    else:
        by_length(options.data, options.texts or 1000)
