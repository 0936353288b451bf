"""Samples new documents. It is the training engine on a posterior in which all that training learnt is frozen."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from mmreg.engine.chain import Chain
from mmreg.engine.counts import Counts
from mmreg.engine.streams import Stretches, random_bits
from mmreg.engine.terms import Posterior, Term
from mmreg.errors import PluginError


def frozen(posterior: Posterior, parameters: Mapping[str, np.ndarray], X: sparse.csr_array, owner: str) -> Posterior:
    """The posterior with its parameters held at their learnt values, and nothing shared between documents.

    Each document has its own random streams, keyed by its tokens, so its result doesn't depend on its batch. For the
    same reason the model's start and moves are left out, as are terms for kinds of site that can only be absent here.
    """
    counts = posterior.counts
    terms = {}
    for name, term in posterior.terms.items():
        if not any("doc" in counts.kinds[kind].axes for kind in counts.kinds_in(term.scope)):
            continue
        if term.local_to != "doc":
            raise PluginError(f'On new documents, the term {name} of {owner} must be local_to="doc".')
        for key, value in term.parameters.items():
            if (learnt := parameters.get(f"{name}.{key}")) is None or learnt.shape != value.shape:
                raise PluginError(
                    f"On new documents, {name}.{key} of {owner} must have the shape that it had in training."
                )
            value[...] = learnt
        terms[name] = replace(term, learn=None, refit=None)
    return replace(posterior, terms=terms, moves=(), start=None, runs=_by_document(counts, X, owner))


def mean_proportions(chain: Chain, n_sweeps: int) -> np.ndarray:
    docs = chain.counts["doc"]
    prior = docs.group_priors if docs.group_priors.size else docs.prior
    # Sums in the counts' own type take a third of the time.
    is_small = int(docs.sizes.max(initial=0)) * n_sweeps < 2**31
    total = np.zeros(docs.counts.shape, np.int32 if is_small else np.int64)
    while chain.sweep < n_sweeps:
        chain.step()
        if chain.sweep > chain.schedule.burn_in:
            total += docs.counts
    mean = total / (n_sweeps - chain.schedule.burn_in)
    if (added := chain.pseudo_counts(mean)) is not None:
        prior = prior + added
    return (mean + prior) / (docs.sizes + prior.sum(axis=-1))[:, None]


def require_local(regularizers: Mapping[str, Term]) -> None:
    for label, term in regularizers.items():
        if term.local_to != "doc" or term.goal or term.learn or term.refit:
            raise PluginError(
                f'{label} acts on new documents, so its term must be local_to="doc", with no goal, learn or refit. '
                "Otherwise return None from for_new_documents."
            )


def _by_document(counts: Counts, X: sparse.csr_array, owner: str) -> Stretches:
    """A stretch for each document in each kind of site."""
    running = np.zeros(X.nnz + 1, np.uint64)
    np.cumsum(random_bits(random_bits(X.indices, 0), X.data), out=running[1:])
    starts = []
    for name, kind in counts.kinds.items():
        docs = counts["doc"].groups[kind.sites.start : kind.sites.stop]
        if len(docs) and ("doc" not in kind.axes or (docs[1:] < docs[:-1]).any()):
            raise PluginError(f"On new documents, the {name} of {owner} must belong to documents, in their order.")
        starts.append(kind.sites.start + np.searchsorted(docs, np.arange(X.shape[0], dtype=docs.dtype)))
    return Stretches(np.concatenate([*starts, [counts.n_sites]]), np.tile(np.diff(running[X.indptr]), len(starts)))
