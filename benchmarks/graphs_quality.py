"""Communities and held-out links on every labelled graph in a folder, beside the usual baselines.

python benchmarks/graphs_quality.py DATA/graphs
"""

import argparse
import random
import warnings
from pathlib import Path

import igraph
import numpy as np
from scipy import sparse
from sklearn.cluster import SpectralClustering

import mmreg
from mmreg.data.readers.graph_file import GraphFile
from mmreg.evaluation.communities import adamic_adar, link_auc, nmi, overlapping_f1
from mmreg.evaluation.splits import hold_out_links

DIRECTED = {"sampson", "polblogs", "email_eu_core", "cora", "citeseer", "cora_abstracts"}
MOST_MMSB_NODES = 200
LARGE_EDGES, LARGE_SWEEPS = 10_000, 200  # a graph with more edges gets fewer seeds and sweeps
HELD_OUT_SHARE = 0.1
MODELS = {
    "sparse": (mmreg.SparseMMSB, []),
    "sparse + node": (mmreg.SparseMMSB, [mmreg.NodeEntropy()]),
    "mmsb": (mmreg.MMSB, []),
    "mmsb + node": (mmreg.MMSB, [mmreg.NodeEntropy()]),
}


def read(edges: Path):
    name = edges.name.partition(".")[0]
    return name, GraphFile(
        path=str(edges), labels=str(edges.with_name(f"{name}.labels.tsv")), directed=name in DIRECTED
    ).read()


def leiden(adjacency, seed):
    random.seed(seed)  # igraph draws from Python's generator
    network = igraph.Graph(adjacency.shape[0], np.column_stack(sparse.triu(adjacency).nonzero()).tolist())
    return np.array(network.community_leiden("modularity", n_iterations=-1).membership)


def spectral(adjacency, n_roles, seed):
    matrix = sparse.csr_matrix(
        (adjacency.data, adjacency.indices.astype("i4"), adjacency.indptr.astype("i4")), adjacency.shape
    )
    method = SpectralClustering(n_roles, affinity="precomputed", eigen_solver="lobpcg", random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # of graphs that aren't connected
        return method.fit_predict(matrix)


def measure(graph, n_roles, overlaps, seed):
    """One seed's scores, by (task, method)."""
    linked = np.union1d(graph.sources, graph.targets)
    labels = [graph.labels[node] for node in linked]
    agreement = overlapping_f1 if overlaps else nmi
    adjacency = graph.adjacency().astype(bool).astype(float)
    adjacency = adjacency.maximum(adjacency.T)[linked][:, linked]
    split = hold_out_links(graph.sources, graph.targets, len(graph.nodes), graph.directed, HELD_OUT_SHARE, seed)
    tested, ids = (split.links, split.non_links), np.array(graph.nodes, object)

    scores = {}
    for method, (kind, regularizers) in MODELS.items():
        if kind is mmreg.MMSB and len(graph.nodes) > MOST_MMSB_NODES:
            continue
        model = kind(n_roles, regularizers=regularizers, random_state=seed, trace_every=0)
        if len(graph.sources) > LARGE_EDGES:
            model.n_sweeps = LARGE_SWEEPS
        scores["roles", method] = agreement(model.fit(graph).memberships_[linked], labels)
        model.fit(graph, held_out=ids[np.vstack(tested)])
        scores["links", method] = link_auc(*(model.score_pairs(ids[pairs]) for pairs in tested))
    for method, clusters in {"Leiden": leiden(adjacency, seed), "spectral": spectral(adjacency, n_roles, seed)}.items():
        scores["roles", method] = agreement(np.eye(clusters.max() + 1)[clusters], labels)
    training = graph.sources[split.train], graph.targets[split.train], len(graph.nodes)
    scores["links", "Adamic-Adar"] = link_auc(*(adamic_adar(*training, pairs) for pairs in tested))
    return scores


def cells(runs, task, methods):
    """Means over the seeds, the best in bold."""
    means = {
        method: round(np.mean([run[task, method] for run in runs]), 2)
        for method in methods
        if (task, method) in runs[0]
    }
    texts = {
        method: f"**{mean:.2f}**" if mean == max(means.values()) else f"{mean:.2f}" for method, mean in means.items()
    }
    return [texts.get(method, "") for method in methods]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME.edges.tsv[.gz] and NAME.labels.tsv")
    parser.add_argument("--seeds", type=int, default=5, help=f"for graphs of up to {LARGE_EDGES} edges")
    parser.add_argument("--large-seeds", type=int, default=1, help="for larger graphs")
    options = parser.parse_args()

    for_roles, for_links = [*MODELS, "Leiden", "spectral"], [*MODELS, "Adamic-Adar"]
    header = ["Graph", "K", "Score", *for_roles, *(f"AUC {method}" for method in for_links)]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for name, graph in sorted(map(read, options.folder.glob("*.edges.tsv*")), key=lambda named: len(named[1].sources)):
        n_roles = len({label for labels in graph.labels for label in labels})
        overlaps = any(len(labels) > 1 for labels in graph.labels)
        n_seeds = options.seeds if len(graph.sources) <= LARGE_EDGES else options.large_seeds
        runs = [measure(graph, n_roles, overlaps, seed) for seed in range(n_seeds)]
        row = [
            name,
            str(n_roles),
            "F1" if overlaps else "NMI",
            *cells(runs, "roles", for_roles),
            *cells(runs, "links", for_links),
        ]
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
