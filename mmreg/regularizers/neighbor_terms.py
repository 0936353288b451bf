"""The terms of `neighbors`: one for training, and one for new documents.

The factor is exp(λ/2 · [Σ_de Ŵ_de n_d·n_e / √(N_d N_e) − Σ_k (Σ_d u_d n_dk)²]). n_d is the K counts of a document or
node, and N_d their sum. W is the graph of neighbors, Ŵ_de = W_de / √(deg_d deg_e), and u_d = √(deg_d / Σ deg) / √N_d.
The second sum takes away what any grouping would score, as modularity does. Without it, one component would take all.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mmreg.plugins import GRAPH, Axis, Counts, Term, all_components, list_used

EARLIER_TOPICS = "neighbors.earlier"
"""A derived input, new documents × K: the weights of their neighbors from before an update."""
TINY = 1e-30  # stands in for a divisor of 0


class _TrainingRows(NamedTuple):
    """What new documents see of the training ones."""

    inverse_root_degrees: np.ndarray
    total_degree: float
    scaled: np.ndarray  # (rows, K) n_e / √N_e
    overall: np.ndarray  # (K,) Σ_e u_e n_e
    shares: np.ndarray  # (rows, K) n_e / N_e
    usual_pull: float  # the mean of √(N_e / deg_e), for a neighbor from before an update


def term_of_training(counts: Counts, all_degrees: np.ndarray, strength: float) -> Term:
    """`all_degrees` is those of every training row, of which a cluster's worker may hold only some."""
    name = row_axis(counts)
    axis = counts[name]
    graph = counts.inputs[GRAPH]
    degrees = graph.sum(axis=1)
    # The term makes documents purer, from which α would be learnt ever smaller. The prior stays worth one token.
    counts.least_priors[name] = 1 / counts.n_components
    scales = _inverse_root(axis.sizes)
    normalized = _scaled(graph, _inverse_root(degrees), _inverse_root(all_degrees))  # Ŵ
    weights = _scaled(normalized, scales, scales)
    state = _Graph(
        axis=axis,
        starts=_read_only(weights.indptr.astype(np.int64)),
        neighbors=_read_only(weights.indices.astype(np.uint32)),
        weights=_read_only(weights.data),
        centring=_read_only(_root_shares(degrees, all_degrees.sum()) * scales),
        seen=axis.counts.copy() if counts.is_partitioned else axis.counts,
        overall=np.zeros(counts.n_components),
        strength=strength,
        lags=counts.is_partitioned,
    )
    return Term(
        state=state,
        log_weight=_log_weight,
        update=_update,
        log_density=_log_density,
        refresh=_refresh,
        over=(name,),
        tallies=("overall",) if counts.is_partitioned else None,
        ramp_from=None,  # or the chain would leave its start before the term came on
        measure=lambda: _agreement(graph, axis.counts),
        pseudo_counts=lambda mean_counts: _shares_around(graph, _shares(mean_counts)),
    )


def term_of_new(counts: Counts, training_degrees: np.ndarray, strength: float) -> Term:
    """The term reads only the neighbors' rows, so its time doesn't grow with the training data."""
    name = row_axis(counts)
    fitted = counts.fitted
    assert fitted is not None
    training = fitted.once("neighbors", partial(_training_rows, fitted.counts[name], training_degrees))
    axis = counts[name]
    graph = counts.inputs[GRAPH]
    earlier = counts.inputs.get(EARLIER_TOPICS, np.zeros((graph.shape[0], 1)))
    degrees = graph.sum(axis=1) + earlier.sum(axis=1)
    by_row = np.repeat(_inverse_root(degrees), np.diff(graph.indptr))
    scaled_weights = by_row * graph.data * training.inverse_root_degrees[graph.indices]
    weights = sparse.csr_array((scaled_weights, graph.indices, graph.indptr), graph.shape)  # Ŵ
    scales = _inverse_root(axis.sizes)
    centring = _root_shares(degrees, training.total_degree) * scales
    from_earlier = training.usual_pull * _inverse_root(degrees)[:, None] * earlier
    from_neighbors = scales[:, None] * (weights @ training.scaled + from_earlier)
    pulls = strength * (from_neighbors - centring[:, None] * training.overall)
    return Term(
        state=_Pulls(axis, pulls),
        log_weight=_pull,
        log_density=_pulls_density,
        local_to=name,
        ramp_from=None,
        pseudo_counts=lambda _: _shares(graph @ training.shares + earlier),
    )


def _training_rows(counts: np.ndarray, degrees: np.ndarray) -> _TrainingRows:
    known = counts.astype(float, order="C")
    scaled = known * _inverse_root(known.sum(axis=1))[:, None]
    total_degree = degrees.sum()
    overall = (_root_shares(degrees, total_degree)[:, None] * scaled).sum(axis=0)
    inverse_roots = _inverse_root(degrees)
    usual_pull = float((inverse_roots * scaled.sum(axis=1)).mean())
    return _TrainingRows(inverse_roots, total_degree, scaled, overall, _shares(known), usual_pull)


def row_axis(counts: Counts) -> str:
    """The axis whose groups are the graph's rows: "doc" or "node"."""
    return next(iter(counts.axes))


def _scaled(matrix: sparse.csr_array, by_row: np.ndarray, by_column: np.ndarray) -> sparse.csr_array:
    scaled = sparse.diags_array(by_row) @ matrix @ sparse.diags_array(by_column)
    return sparse.csr_array(scaled).sorted_indices()


def _read_only(array: np.ndarray) -> np.ndarray:
    """A cluster sends a read-only array once, and not every sweep."""
    array.flags.writeable = False
    return array


class _Graph(NamedTuple):
    axis: Axis
    starts: np.ndarray  # a row's neighbors are neighbors[starts[row]:starts[row + 1]]
    neighbors: np.ndarray
    weights: np.ndarray  # Ŵ_de / √(N_d N_e)
    centring: np.ndarray  # (rows,) u
    seen: np.ndarray  # (rows, K) the counts themselves; or on threads, a copy from the start of the sweep
    overall: np.ndarray  # (K,) Σ_d u_d n_d
    strength: float
    lags: bool  # whether `seen` is a copy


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
                    if state.neighbors[entry] > row:  # neighbors are in order, and each pair counts once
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


def _root_shares(degrees: np.ndarray, total_degree: float) -> np.ndarray:
    """√(deg_d / Σ deg), where the sum is over the training rows."""
    return np.sqrt(degrees / max(total_degree, TINY))


def _shares(counts: np.ndarray) -> np.ndarray:
    """Rows that sum to 1, or are all zeros."""
    sums = counts.sum(axis=1, keepdims=True, dtype=float)
    return counts / np.where(sums > 0, sums, 1)


def _shares_around(graph: sparse.csr_array, shares: np.ndarray) -> np.ndarray:
    """The mean shares of each row's neighbors. They count as one more token, and so place a document that has none."""
    return _shares(graph @ shares)


def _agreement(graph: sparse.csr_array, counts: np.ndarray) -> float:
    """How often a site and one of a neighbor's have the same component."""
    shares = _shares(counts.astype(float))
    has_sites = counts.any(axis=1)
    agreeing = (shares * (graph @ shares)).sum()
    possible = has_sites @ (graph @ has_sites)
    return float(agreeing / max(possible, TINY))
