"""n_components="auto" where the answer is known, beside BERTopic's, EVoC's and Leiden's own choices.

    python benchmarks/themes.py corpora DATA OUT [--methods ...] [--seeds ...]   # the seven that chose the defaults
    python benchmarks/themes.py others DATA OUT    # other corpora, small samples and unequal classes
    python benchmarks/themes.py drawn DATA OUT     # corpora drawn from LDA, and noise
    python benchmarks/themes.py graphs DATA OUT    # needs igraph
    python benchmarks/themes.py cost DATA OUT      # on an idle machine

Each corpus's clusters are kept in OUT by method and seed, so a stopped run carries on. --no-fits prints what is there.
"""

import argparse
import json
import random
import time
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import theme_corpora
from scipy import sparse
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from theme_corpora import Labelled
from theme_peers import PEERS

import mmreg
from mmreg.plugins import POSITIONS, Rows, clustering
from mmreg.structure import sizes

Found = dict[str, list[int]]


def fitted(corpus: Labelled, seed: int, source: str, n_components: int | str = "auto") -> mmreg.LDA:
    regularizers = [] if source == "plain" else [mmreg.Neighbors()]
    inputs = {"embeddings": corpus.vectors} if source == "minilm" else {}
    return mmreg.LDA(n_components, regularizers=regularizers, random_state=seed).fit(corpus.texts, **inputs)


def by_mmreg(corpus: Labelled, seed: int, source: str) -> Found:
    model = fitted(corpus, seed, source)
    found = {"clusters": model.doc_topics_.argmax(axis=1).tolist()}
    if source != "plain":
        inputs = {"embeddings": corpus.vectors} if source == "minilm" else {}
        rows = Rows(model.count_words(corpus.texts), None, None, inputs, model.n_components_, seed)
        positions = mmreg.Neighbors().read_training(rows)[POSITIONS]
        found["start"] = clustering.clusters(positions, model.n_components_, np.random.default_rng(seed)).tolist()
    return found


def by_peer(corpus: Labelled, seed: int, name: str) -> Found:
    return {"clusters": PEERS[name](corpus.texts, corpus.vectors, seed).tolist()}


METHODS: dict[str, Callable[[Labelled, int], Found]] = {
    **{source: partial(by_mmreg, source=source) for source in ("minilm", "words", "plain")},
    **{name: partial(by_peer, name=name) for name in PEERS},
}


def compare(corpora: Mapping[str, Labelled], options: argparse.Namespace) -> None:
    rows = []
    for seed in options.seeds:
        for method in options.methods:
            for name, corpus in corpora.items():
                path = options.out / f"{name}.{method}.{seed}.json"
                if not (path.exists() or options.no_fits):
                    path.with_suffix(".partial").write_text(json.dumps(METHODS[method](corpus, seed)))
                    path.with_suffix(".partial").replace(path)
                for stage, found in json.loads(path.read_text()).items() if path.exists() else ():
                    title = method if stage == "clusters" else f"{method}, {stage}"
                    nmi = normalized_mutual_info_score(corpus.classes, found)
                    rows.append((name, title, nmi, adjusted_rand_score(corpus.classes, found), len(set(found))))
    table = pd.DataFrame(rows, columns=["corpus", "method", "nmi", "ari", "k"])
    runs = table.groupby(["corpus", "method"], sort=False)
    means = runs.mean()
    cells = pd.Series([f"{nmi:.2f} / {ari:.2f} ({k:.0f})" for nmi, ari, k in means.to_numpy()], means.index).unstack()
    cells = cells.reindex(list(corpora)).astype(object)
    cells.insert(0, "classes", [str(len(set(corpus.classes))) for corpus in corpora.values()])
    overall = means.groupby("method").mean()
    cells.loc["Mean"] = overall.apply(lambda row: f"{row['nmi']:.3f} / {row['ari']:.3f}", axis=1)
    cells.loc["Seeds"] = runs.size().groupby("method").min()
    show(cells)


def show(table: pd.DataFrame) -> None:
    print(f"| | {' | '.join(table.columns)} |\n{'|---' * (1 + table.shape[1])}|")
    for name, row in table.astype(object).iterrows():
        print(f"| {name} | {' | '.join('' if pd.isna(cell) else str(cell) for cell in row)} |")


def corpora(options: argparse.Namespace) -> None:
    compare({name: theme_corpora.read(options.data, name) for name in theme_corpora.SEVEN}, options)


def others(options: argparse.Namespace) -> None:
    compare(theme_corpora.others(options.data), options)


def drawn(options: argparse.Namespace) -> None:
    """The K chosen for each seed. One topic is noise."""
    table = {}
    for n_documents, length, alpha in ((2000, 100, 0.1), (1000, 60, 0.1), (2000, 100, 0.5), (2000, 20, 0.1)):
        row = {}
        for n_topics in (1, 5, 20, 50):
            corpora = [theme_corpora.drawn(n_topics, n_documents, length, alpha, seed) for seed in options.seeds]
            chosen = [sizes.of_documents(counts, None, 1, 0).n_components for counts in corpora]
            row[f"K = {n_topics}"] = ", ".join(map(str, chosen))
        table[f"{n_documents:,} documents of {length} tokens, α = {alpha}"] = row
    show(pd.DataFrame(table).T)


def graphs(options: argparse.Namespace) -> None:
    """AMI, with the number of communities, on the graphs that have one label to a node."""
    import igraph
    from graphs_quality import LARGE_EDGES, ami, read

    rows = []
    for name, graph in map(read, sorted((options.data / "graphs").glob("*.edges.tsv*"))):
        if any(len(labels) > 1 for labels in graph.labels):
            continue
        linked = np.union1d(graph.sources, graph.targets)
        labels = [graph.labels[node] for node in linked]
        adjacency = graph.adjacency().astype(bool)
        pairs = sparse.triu(adjacency.maximum(adjacency.T)[linked][:, linked], k=1).nonzero()
        network = igraph.Graph(len(linked), np.column_stack(pairs).tolist())
        for seed in options.seeds if len(graph.sources) <= LARGE_EDGES else options.seeds[:1]:
            model = mmreg.SparseMMSB("auto", regularizers=[mmreg.Neighbors()], random_state=seed, trace_every=0)
            ours = model.fit(graph).memberships_[linked]
            random.seed(seed)  # igraph draws from Python's generator
            found = np.array(network.community_leiden("modularity", n_iterations=-1).membership)
            theirs = found[:, None] == np.arange(found.max() + 1)
            rows.append((name, ami(ours, labels), ours.shape[1], ami(theirs, labels), theirs.shape[1]))
    means = pd.DataFrame(rows, columns=["graph", "mmreg", "its K", "Leiden", "Leiden's K"]).groupby("graph").mean()
    means.loc["Mean"] = means[["mmreg", "Leiden"]].mean()
    show(means.round({"mmreg": 3, "Leiden": 3, "its K": 0, "Leiden's K": 0}))


def cost(options: argparse.Namespace) -> None:
    """Seconds for "auto" and for a fit at the K that it chose, in turn, on a tenth of banking77 and on all of it."""

    def timed(corpus: Labelled, source: str, n_components: int | str) -> tuple[float, int]:
        began = time.perf_counter()
        model = fitted(corpus, 0, source, n_components)
        return time.perf_counter() - began, model.n_components_

    whole = theme_corpora.read(options.data, "banking77")
    tenth = whole.take(np.arange(len(whole.texts) // 10))
    table = {}
    for source in [method for method in options.methods if method not in PEERS]:
        for corpus in (tenth, whole):
            _, chosen = timed(corpus, source, "auto")  # this also compiles and encodes
            runs = [[timed(corpus, source, size)[0] for size in ("auto", chosen)] for _ in options.seeds]
            auto, given = np.median(runs, axis=0)
            table[source, len(corpus.texts)] = {"K": chosen, "auto": auto, "K given": given, "ratio": auto / given}
        of_whole = table[source, len(whole.texts)]
        of_whole["times the tenth's"] = of_whole["auto"] / table[source, len(tenth.texts)]["auto"]
    show(pd.DataFrame({f"{source}, {size:,} documents": row for (source, size), row in table.items()}).T.round(2))


def main() -> None:
    parts = {part.__name__: part for part in (corpora, others, drawn, graphs, cost)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--no-fits", action="store_true")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore", category=mmreg.MmregWarning):
        parts[options.part](options)


if __name__ == "__main__":
    main()
