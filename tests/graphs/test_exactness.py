"""Both models against their enumerated posteriors. The oracle tells each model's story and uses nothing of mmreg."""

import itertools
import math
from collections import Counter
from functools import cache

import numpy as np
import pytest
from regularizers.planted import neighbors_factor

import mmreg

NODE_VARIANCE = 0.4
BALANCE_VARIANCE = 1.5
SETTINGS = {
    "sparse_mmsb": {"alpha_within": 1.3, "alpha_between": 0.4, "gamma": 0.6},
    "mmsb": {"alpha": 0.7, "link_prior": 0.5, "non_link_prior": 1.2},
}
# (model, directed): adjacency, K, held-out pairs, and the pairs that take roles. Each has a self-loop.
CASES = {
    ("sparse_mmsb", True): ([[0, 1, 0], [0, 1, 0], [1, 0, 0]], 3, [], [(0, 1), (1, 1), (2, 0)]),
    ("sparse_mmsb", False): ([[1, 2, 1], [2, 0, 0], [1, 0, 0]], 3, [(2, 0)], [(0, 0), (0, 1), (0, 1)]),
    ("mmsb", True): ([[1, 3], [0, 0]], 2, [], [(0, 0), (0, 1), (1, 0), (1, 1)]),
    ("mmsb", False): ([[0, 1, 1], [1, 1, 0], [1, 0, 0]], 2, [(2, 0), (2, 2)], [(0, 0), (0, 1), (1, 1), (1, 2)]),
}
N_BURN_IN = 20
N_BATCHES = 40
BATCH = 150


def sparse_joint(adjacency, n_roles, pairs, roles, directed, alpha_within, alpha_between, gamma):
    """Edge by edge: draw a block from an urn, an orientation, and each end from its role's urn."""
    n_between = n_roles * (n_roles - 1) / (1 if directed else 2)
    blocks = Counter()
    ends = Counter()
    totals = Counter()
    probability = 1.0
    for seen, (pair, (a, b)) in enumerate(zip(pairs, roles, strict=True)):
        block = (a, b) if directed else frozenset((a, b))
        probability *= blocks[block] + (alpha_within if a == b else alpha_between)
        probability /= (seen + n_roles * alpha_within + n_between * alpha_between) * (1 if directed or a == b else 2)
        blocks[block] += 1
        for node, role in zip(pair, (a, b), strict=True):
            probability *= (ends[node, role] + gamma) / (totals[role] + len(adjacency) * gamma)
            ends[node, role] += 1
            totals[role] += 1
    return math.log(probability)


def full_joint(adjacency, n_roles, pairs, roles, directed, alpha, link_prior, non_link_prior):
    """Pair by pair: draw each end's role from its node's urn, and the outcome from the block's."""
    outcomes = Counter()
    ends = Counter()
    sizes = Counter()
    probability = 1.0
    for (i, j), (a, b) in zip(pairs, roles, strict=True):
        for node, role in ((i, a), (j, b)):
            probability *= (ends[node, role] + alpha) / (sizes[node] + n_roles * alpha)
            ends[node, role] += 1
            sizes[node] += 1
        block = (a, b) if directed else frozenset((a, b))
        linked = adjacency[i][j] > 0
        probability *= outcomes[block, linked] + (link_prior if linked else non_link_prior)
        probability /= outcomes[block, True] + outcomes[block, False] + link_prior + non_link_prior
        outcomes[block, linked] += 1
    return math.log(probability)


def entropy(labels):
    return -sum(n / len(labels) * math.log2(n / len(labels)) for n in Counter(labels).values())


@cache
def enumerate_posterior(name, directed, regularized):
    adjacency, n_roles, _, pairs = CASES[name, directed]
    nodes = [node for pair in pairs for node in pair]
    joint = full_joint if name == "mmsb" else sparse_joint
    states = list(itertools.product(range(n_roles), repeat=len(nodes)))
    log_joints = []
    for labels in states:
        value = joint(
            adjacency, n_roles, pairs, list(zip(labels[::2], labels[1::2], strict=True)), directed, **SETTINGS[name]
        )
        if regularized:
            for node in set(nodes):
                value -= entropy([k for at, k in zip(nodes, labels, strict=True) if at == node]) ** 2 / (
                    2 * NODE_VARIANCE
                )
            value -= (math.log2(n_roles) - entropy(labels)) ** 2 / (2 * BALANCE_VARIANCE / len(nodes))
        log_joints.append(value)
    return np.array(states), np.array(log_joints)


def run_chain(name, directed, regularizers, sampler):
    """The visited states' numbers in the enumeration, and their log joints."""
    adjacency, n_roles, held_out, _ = CASES[name, directed]
    model = {"mmsb": mmreg.MMSB, "sparse_mmsb": mmreg.SparseMMSB}[name](
        n_roles,
        regularizers=regularizers,
        n_sweeps=N_BURN_IN + N_BATCHES * BATCH,
        burn_in=N_BURN_IN,
        sampler=sampler,
        trace_every=0,
        **SETTINGS[name],
    )
    states = [state for state in model.sample(np.array(adjacency), held_out=held_out) if not state.burning_in]
    labels = np.array([state.labels for state in states], int)
    return np.ravel_multi_index(labels.T, (n_roles,) * labels.shape[1]), np.array([s.log_joint for s in states])


def largest_error(states, log_joints, visited):
    """In standard errors by batch means, over the log joint and whether each two sites agree."""
    agree = [states[:, i] == states[:, j] for i, j in itertools.combinations(range(states.shape[1]), 2)]
    statistics = np.column_stack([log_joints, *agree])
    weights = np.exp(log_joints)
    batches = statistics[visited].reshape(N_BATCHES, BATCH, -1).mean(axis=1)
    errors = batches.mean(axis=0) - weights @ statistics / weights.sum()
    return np.abs(errors / (batches.std(axis=0, ddof=1) / math.sqrt(N_BATCHES))).max()


# Student's t with 39 degrees of freedom passes 5 once in 80,000 times, and there are 360 statistics in all.
MOST_STANDARD_ERRORS = 5


@pytest.mark.parametrize("sampler", ["fast", "gibbs"])
@pytest.mark.parametrize("regularized", [False, True])
@pytest.mark.parametrize(("name", "directed"), CASES)
def test_the_chain_samples_the_enumerated_posterior(name, directed, regularized, sampler):
    states, log_joints = enumerate_posterior(name, directed, regularized)
    regularizers = [mmreg.NodeEntropy(NODE_VARIANCE), mmreg.Balance(BALANCE_VARIANCE)] * regularized
    visited, reported = run_chain(name, directed, regularizers, sampler)
    assert np.ptp(reported - log_joints[visited]) < 1e-9
    assert largest_error(states, log_joints, visited) < MOST_STANDARD_ERRORS


@pytest.mark.parametrize(("name", "directed"), CASES)
def test_the_comparison_notices_a_wrong_posterior(name, directed):
    states, log_joints = enumerate_posterior(name, directed, False)
    visited, _ = run_chain(name, directed, [], "fast")
    first_pair_agrees = states[:, 0] == states[:, 1]
    assert largest_error(states, log_joints + math.log(1.5) * first_pair_agrees, visited) > MOST_STANDARD_ERRORS


@pytest.mark.parametrize(
    ("name", "directed", "graph"),
    [("sparse_mmsb", True, [[0, 1, 1], [1, 0, 0], [1, 0, 0]]), ("mmsb", False, [[0, 1, 0], [1, 0, 0], [0, 0, 0]])],
)
def test_the_chain_under_neighbors_samples_the_enumerated_posterior(name, directed, graph):
    """The graph of neighbors has no direction, no self-loop and no held-out edge."""
    (states, log_joints) = enumerate_posterior(name, directed, False)
    (_, n_roles, _, pairs) = CASES[name, directed]
    counts = np.einsum("sn,lsk->lnk", np.eye(3)[np.ravel(pairs)], np.eye(n_roles)[states])
    log_joints = log_joints + neighbors_factor(counts, graph, 1.5)
    visited, reported = run_chain(name, directed, [mmreg.Neighbors(strength=1.5)], "fast")
    assert np.ptp(reported - log_joints[visited]) < 1e-9
    assert largest_error(states, log_joints, visited) < MOST_STANDARD_ERRORS
