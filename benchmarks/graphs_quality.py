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
from sklearn.metrics import adjusted_mutual_info_score

import mmreg
from mmreg.data.readers.graph_file import GraphFile
from mmreg.evaluation.communities import adamic_adar, link_auc, overlapping_f1
from mmreg.evaluation.splits import hold_out_links

DIRECTED = {"sampson", "polblogs", "email_eu_core", "cora", "citeseer", "cora_abstracts"}
MOST_MMSB_NODES = 200
LARGE_EDGES = 10_000  # a graph with more gets fewer seeds
HELD_OUT_SHARE = 0.1
MODELS = {
    "sparse": (mmreg.SparseMMSB, []),
    "sparse + neighbors": (mmreg.SparseMMSB, [mmreg.Neighbors()]),
    "mmsb": (mmreg.MMSB, []),
    "mmsb + neighbors": (mmreg.MMSB, [mmreg.Neighbors()]),
}


def read(edges: Path):
    name = edges.name.partition(".")[0]
    labels = edges.with_name(f"{name}.labels.tsv")
    return name, GraphFile(path=str(edges), labels=str(labels), directed=name in DIRECTED).read()


def leiden(adjacency, n_roles, seed):
    """Held to K: the resolution rises until there are K communities, and the smallest are merged until K are left."""
    random.seed(seed)  # igraph draws from Python's generator
    network = igraph.Graph(adjacency.shape[0], np.column_stack(sparse.triu(adjacency).nonzero()).tolist())
    for resolution in 1.1 ** np.arange(60):
        found = np.array(network.community_leiden("modularity", resolution=resolution, n_iterations=5).membership)
        if found.max() + 1 >= n_roles:
            break
    while found.max() + 1 > n_roles:
        sizes = np.bincount(found)
        smallest = sizes.argmin()
        # It joins the community to which it has the most edges, or else the next smallest.
        ties = np.bincount(found, adjacency @ (found == smallest)) - sizes / (sizes.sum() + 1)
        ties[smallest] = -np.inf
        merged = np.where(found == smallest, ties.argmax(), found)
        _, found = np.unique(merged, return_inverse=True)
    return found


def ami(memberships, labels):
    known = [row for row, each in enumerate(labels) if each]
    return adjusted_mutual_info_score([labels[row][0] for row in known], memberships[known].argmax(axis=1))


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
    agreement = overlapping_f1 if overlaps else ami
    adjacency = graph.adjacency().astype(bool).astype(float)
    adjacency = adjacency.maximum(adjacency.T)[linked][:, linked]
    split = hold_out_links(graph.sources, graph.targets, len(graph.nodes), graph.directed, HELD_OUT_SHARE, seed)
    tested = (split.links, split.non_links)
    ids = np.array(graph.nodes, object)

    scores = {}
    for method, (kind, regularizers) in MODELS.items():
        if kind is mmreg.MMSB and len(graph.nodes) > MOST_MMSB_NODES:
            continue
        model = kind(n_roles, regularizers=regularizers, random_state=seed, trace_every=0)
        scores["roles", method] = agreement(model.fit(graph).memberships_[linked], labels)
        model.fit(graph, held_out=ids[np.vstack(tested)])
        scores["links", method] = link_auc(*(model.score_pairs(ids[pairs]) for pairs in tested))
    for method, find_clusters in {"Leiden": leiden, "spectral": spectral}.items():
        clusters = find_clusters(adjacency, n_roles, seed)
        scores["roles", method] = agreement(np.eye(clusters.max() + 1)[clusters], labels)
    training = graph.sources[split.train], graph.targets[split.train], len(graph.nodes)
    scores["links", "Adamic-Adar"] = link_auc(*(adamic_adar(*training, pairs) for pairs in tested))
    return scores


def cells(runs, task, methods):
    """Means over the seeds, the best in bold."""
    means = {
        method: round(np.mean([run[task, method] for run in runs]), 3)
        for method in methods
        if (task, method) in runs[0]
    }
    texts = {
        method: f"**{mean:.3f}**" if mean == max(means.values()) else f"{mean:.3f}" for method, mean in means.items()
    }
    return [texts.get(method, "") for method in methods]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME.edges.tsv[.gz] and NAME.labels.tsv")
    parser.add_argument("--seeds", type=int, default=3, help=f"for graphs of up to {LARGE_EDGES} edges")
    parser.add_argument("--large-seeds", type=int, default=1, help="for larger graphs")
    parser.add_argument("--graphs", nargs="+", default=["*"], help="their names; all by default")
    options = parser.parse_args()

    for_roles = [*MODELS, "Leiden", "spectral"]
    for_links = [*MODELS, "Adamic-Adar"]
    header = ["Graph", "K", "Score", *for_roles, *(f"AUC {method}" for method in for_links)]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    paths = [path for name in options.graphs for path in options.folder.glob(f"{name}.edges.tsv*")]
    for name, graph in sorted(map(read, paths), key=lambda named: len(named[1].sources)):
        n_roles = len({label for labels in graph.labels for label in labels})
        overlaps = any(len(labels) > 1 for labels in graph.labels)
        n_seeds = options.seeds if len(graph.sources) <= LARGE_EDGES else options.large_seeds
        runs = [measure(graph, n_roles, overlaps, seed) for seed in range(n_seeds)]
        row = [
            name,
            str(n_roles),
            "F1" if overlaps else "AMI",
            *cells(runs, "roles", for_roles),
            *cells(runs, "links", for_links),
        ]
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
