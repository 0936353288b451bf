"""Rows that are alike take like components.

The factor is exp(λ/2 · [Σ_de Ŵ_de n_d·n_e / √(N_d N_e) − Σ_k (Σ_d u_d n_dk)²]). n_d is the K counts of a document or
node, and N_d their sum. W is the graph of neighbors, Ŵ_de = W_de / √(deg_d deg_e), and u_d = √(deg_d / Σ deg) / √N_d.
The second sum takes away what any grouping would score, as modularity does. Without it, one component would take all.
"""

import warnings
from typing import Any, NamedTuple, Self, cast

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from mmreg.plugins import (
    Axis,
    Counts,
    InputError,
    Links,
    MmregWarning,
    Regularizer,
    Rows,
    Term,
    Vectors,
    all_components,
    encode,
    is_auto,
    list_used,
    require_positive,
    require_switch,
    require_whole,
)  # fmt: skip
from mmreg.regularizers import communities, similarity

GRAPH = "neighbors.graph"
POSITIONS = "neighbors.positions"
"""The inputs that this regularizer works out, for its own term and for other plugins."""
_PAIRS_TO_COMPARE = 20_000
_FEWEST_PAIRS = 200
_STANDARD_ERRORS = 3


class Neighbors(Regularizer):
    """Gives like topics to documents that are alike, new ones too; or like roles to linked nodes.

    Alike comes from the texts' own words, unless `fit` is given `embeddings` or `links`, or `encoder` is set. Several
    of these count equally.

    >>> LDA(20, regularizers=[Neighbors()]).fit(texts, embeddings=vectors)
    """

    inputs = (Vectors("embeddings", required=False), Links("links", required=False))
    replaces_start = True
    takes_narrow_types = True
    not_for_term = ("embeddings", "links", POSITIONS, "indexes_", "idf_")

    encoder: str | object | None = None
    """Turns texts into vectors: a model's name on the Hugging Face hub, its folder, or an object with encode()."""
    strength: float | str = "auto"
    """λ: what a token gains, in nats, by taking the topic that all of its document's neighbors have. "auto" is 4, or
    2.5 by words alone, which the model counts already."""
    n_neighbors: int = 10
    """How many of its nearest documents each one is joined to."""
    words: bool | str = "auto"
    """Whether documents with the same words count as alike. "auto" is true if there is nothing else to go by."""

    def reads_texts(self) -> bool:
        return self.encoder is not None

    def read_training(self, rows: Rows) -> dict[str, Any]:
        require_positive("strength", self.strength, or_auto=True)
        require_whole("n_neighbors", self.n_neighbors, 1, 1000)
        require_switch("words", self.words, or_auto=True)
        vectors = self._given_vectors(rows, download=True)
        links = {
            name: each
            for name, each in (("links", rows.inputs.get("links")), ("edges", rows.edges))
            if each is not None
        }
        words = None
        if rows.counts is not None:
            self.idf_ = similarity.inverse_frequencies(rows.counts)
            words = similarity.tf_idf(rows.counts, self.idf_)
            vectors |= {"words": words} if (not (vectors or links) if is_auto(self.words) else self.words) else {}
        elif self.words is True:
            raise InputError("words is true, but nodes have no words.")
        if not vectors and not links:
            raise InputError("words is false, and there are no embeddings, links or encoder to go by.")

        graphs = {name: similarity.symmetric(each) for name, each in links.items()}
        self.indexes_ = {}
        for name, each in vectors.items():
            self.indexes_[name], firsts = similarity.build_index(each, rows.seed)
            graphs[name] = similarity.neighbor_graph(self.indexes_[name], each, firsts, self.n_neighbors)
        for name in sorted(graphs.keys() - {"words"}) if words is not None else ():
            _warn_if_unlike_in_words(name, graphs[name], words)
        if not any(graph.nnz for graph in graphs.values()) and graphs.keys() != {"words"}:
            raise InputError(
                f"by the {' and '.join(graphs)}, no {'node' if words is None else 'document'} has a neighbor."
            )
        self.scales_ = {name: graph.shape[0] / max(graph.sum(), 1e-30) for name, graph in graphs.items()}
        graph: sparse.csr_array = sum(self.scales_[name] * graphs[name] for name in graphs) * (
            self.n_neighbors / len(graphs)
        )
        self.degrees_ = graph.sum(axis=1)
        if words is None:
            return {GRAPH: graph}
        directions = [
            similarity.principal_directions(each, rows.n_components, rows.seed)
            for each in (vectors or {"words": words}).values()
        ]
        n_times = 6 if graphs.keys() == {"words"} else 8  # more edges by words are wrong, and would blur the clusters
        return {GRAPH: graph, POSITIONS: similarity.smoothed(np.hstack(directions), graph, n_times)}

    def read_new(self, rows: Rows) -> dict[str, Any]:
        vectors = self._given_vectors(rows, download=False)
        if "words" in self.indexes_:
            vectors["words"] = similarity.tf_idf(rows.counts, self.idf_)
        if unknown := (vectors.keys() | rows.inputs.keys() & {"links"}) - self.scales_.keys():
            raise InputError(f"the model was fitted without {min(unknown)}, so new documents can't be placed by them.")
        graph = sparse.csr_array((cast(sparse.csr_array, rows.counts).shape[0], len(self.degrees_)))
        for name, index in self.indexes_.items():
            if name not in vectors:
                raise InputError(f"the model was fitted with {name}, so new documents need them too.")
            if "vectors" in index and vectors[name].shape[1] != (width := index["vectors"].shape[1]):
                raise InputError(
                    f"the new vectors have the width {vectors[name].shape[1]}, and training's had {width}."
                )
            graph += self.scales_[name] * similarity.nearest(index, vectors[name], self.n_neighbors).sign()
        if "links" in rows.inputs:
            graph += self.scales_["links"] * rows.inputs["links"]
        return {GRAPH: graph * (self.n_neighbors / len(self.scales_))}

    def _given_vectors(self, rows: Rows, download: bool) -> dict[str, Any]:
        vectors = {"embeddings": rows.inputs["embeddings"]} if "embeddings" in rows.inputs else {}
        if self.encoder is not None:
            if rows.texts is None:
                raise InputError("the encoder needs texts, and this data has none. Pass embeddings instead.")
            vectors["encoder"] = encode(rows.texts, cast(Any, self.encoder), download=download)
        return {name: similarity.as_whole_numbers(each) for name, each in vectors.items()}

    def for_new_documents(self) -> Self:
        return self

    def first_labels(self, counts: Counts, labels: np.ndarray) -> np.ndarray:
        """Every site starts in the cluster of its document, or the community of its node."""
        if POSITIONS not in counts.inputs:
            nodes = counts[next(iter(counts.axes))].groups
            random = similarity.generator_of(labels)
            return communities.best_start(counts.inputs[GRAPH], nodes, labels, counts.n_components, random)
        found = similarity.clusters(counts.inputs[POSITIONS], counts.n_components, similarity.generator_of(labels))
        return found.astype(labels.dtype)[counts["doc"].groups]

    def term(self, counts: Counts) -> Term:
        name = next(iter(counts.axes))
        graph = counts.inputs[GRAPH]
        axis = counts[name]
        degrees = graph.sum(axis=1)
        scales = _inverse_root(axis.sizes)
        totals = max(self.degrees_.sum(), 1e-30)
        weights = sparse.diags_array(_inverse_root(degrees)) @ graph @ sparse.diags_array(_inverse_root(self.degrees_))
        weights = sparse.csr_array(weights).sorted_indices()
        centring = np.sqrt(degrees / totals) * scales
        strength = (
            (2.5 if self.scales_.keys() == {"words"} else 4.0) if is_auto(self.strength) else float(self.strength)
        )
        if counts.fitted:
            known = counts.fitted.counts[name].astype(float)
            scaled = known * _inverse_root(known.sum(axis=1))[:, None]
            overall = (np.sqrt(self.degrees_ / totals)[:, None] * scaled).sum(axis=0)
            pulls = strength * (scales[:, None] * (weights @ scaled) - centring[:, None] * overall)
            return Term(
                state=_Pulls(axis, pulls),
                log_weight=_pull,
                log_density=_pulls_density,
                local_to=name,
                ramp_from=None,
                pseudo_counts=lambda _: _shares_around(graph, known),
            )
        # The term makes documents purer, from which α would be learnt ever smaller. The prior stays worth one token.
        counts.least_priors[name] = 1 / counts.n_components
        weights = sparse.csr_array(sparse.diags_array(scales) @ weights @ sparse.diags_array(scales)).sorted_indices()
        fixed = weights.indptr.astype(np.int64), weights.indices.astype(np.uint32), weights.data, centring
        for array in fixed:
            array.flags.writeable = False  # so that a cluster needn't send it every sweep
        seen = axis.counts.copy() if counts.is_partitioned else axis.counts
        return Term(
            state=_Graph(axis, *fixed, seen, np.zeros(counts.n_components), strength, counts.is_partitioned),
            log_weight=_log_weight,
            update=_update,
            log_density=_log_density,
            refresh=_refresh,
            over=(name,),
            tallies=("overall",) if counts.is_partitioned else None,
            ramp_from=None,  # or the chain would leave its start before the term came on
            measure=lambda: _agreement(graph, axis.counts),
            pseudo_counts=lambda mean_counts: _shares_around(graph, mean_counts),
        )


class _Graph(NamedTuple):
    axis: Axis
    starts: np.ndarray  # a row's neighbors are neighbors[starts[row]:starts[row + 1]]
    neighbors: np.ndarray
    weights: np.ndarray  # Ŵ_de / √(N_d N_e)
    centring: np.ndarray  # (rows,) u
    seen: np.ndarray  # (rows, K) the counts themselves; or on threads, a copy from the start of the sweep
    overall: np.ndarray  # (K,) Σ_d u_d n_d
    strength: float
    lags: bool


def _log_weight(state: _Graph, site: int, old: int, new: int) -> float:
    row = state.axis.groups[site]
    pull = 0.0
    for entry in range(np.uint64(state.starts[row]), np.uint64(state.starts[row + 1])):
        other = state.neighbors[entry]
        pull += state.weights[entry] * (state.seen[other, new] - state.seen[other, old])
    centring = state.centring[row]
    return state.strength * (pull - centring * (state.overall[new] - state.overall[old] + centring))


def _update(state: _Graph, site: int, old: int, new: int) -> None:
    centring = state.centring[state.axis.groups[site]]
    state.overall[old] -= centring
    state.overall[new] += centring


def _log_density(state: _Graph) -> float:
    total = -(state.overall**2).sum() / 2
    counts = state.axis.counts
    used = all_components(counts)
    for row in range(len(state.centring)):
        for i in range(list_used(counts, row, used)):
            k = used[i]
            if counts[row, k] > 0:
                for entry in range(np.uint64(state.starts[row]), np.uint64(state.starts[row + 1])):
                    if state.neighbors[entry] > row:  # they are in order, and each pair counts once
                        break
                    total += counts[row, k] * state.weights[entry] * counts[state.neighbors[entry], k]
    return state.strength * total


def _refresh(state: _Graph) -> None:
    state.overall.fill(0)
    for row in range(len(state.centring)):
        for k in range(len(state.overall)):
            state.overall[k] += state.centring[row] * state.axis.counts[row, k]
        if state.lags:
            for k in range(len(state.overall)):
                state.seen[row, k] = state.axis.counts[row, k]


class _Pulls(NamedTuple):
    """A new document's neighbors are training documents, which no longer move."""

    axis: Axis
    pulls: np.ndarray  # (documents, K) a token's log-weight in each topic


def _pull(state: _Pulls, site: int, old: int, new: int) -> float:
    doc = state.axis.groups[site]
    return state.pulls[doc, new] - state.pulls[doc, old]


def _pulls_density(state: _Pulls) -> float:
    return (state.pulls * state.axis.counts).sum()


def _inverse_root(values: np.ndarray) -> np.ndarray:
    return np.divide(1, np.sqrt(values), out=np.zeros(len(values)), where=values > 0)


def _shares_around(graph: sparse.csr_array, counts: np.ndarray) -> np.ndarray:
    """The mean shares of each row's neighbors. They count as one more token, and so place a document that has none."""
    return normalize(graph @ normalize(counts.astype(float), norm="l1"), norm="l1")


def _agreement(graph: sparse.csr_array, counts: np.ndarray) -> float:
    """How often a site and one of a neighbor's have the same component."""
    shares = normalize(counts.astype(float), norm="l1")
    has_sites = counts.any(axis=1)
    return float((shares * (graph @ shares)).sum() / max(has_sites @ (graph @ has_sites), 1e-30))


def _warn_if_unlike_in_words(source: str, graph: sparse.csr_array, words: sparse.csr_array) -> None:
    """Rows in the wrong order are the usual cause, and nothing else would show it."""
    pairs = sparse.triu(graph).tocoo()
    random = np.random.default_rng(0)
    chosen = random.permutation(pairs.nnz)[:_PAIRS_TO_COMPARE]
    if len(chosen) >= _FEWEST_PAIRS:
        ones = words[pairs.row[chosen]]
        others = words[pairs.col[chosen]]
        gains = (ones * others).sum(axis=1) - ones @ others.mean(axis=0)
        if gains.mean() < _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)):
            what = "links" if source == "links" else "vectors"
            message = (
                f"The {what} disagree with the words: neighbors by the {source} share no more words than any two "
                "documents. Check that their rows are in the documents' order. If they are, they may not help."
            )
            warnings.warn(message, MmregWarning, stacklevel=2)
