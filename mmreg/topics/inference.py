"""Samples new documents. It is the training engine on a posterior in which all that training learnt is frozen."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from mmreg.data.inputs import Documents, TrainingRows, digest_of, take
from mmreg.engine.chain import Chain
from mmreg.engine.counts import Counts
from mmreg.engine.estimate import Estimate
from mmreg.engine.streams import Stretches, random_bits
from mmreg.engine.team import Team
from mmreg.engine.terms import Posterior, Term
from mmreg.errors import InputError, PluginError
from mmreg.estimator.memory import memory_needed, require_memory
from mmreg.estimator.plugin import Regularizer, Rows, checked_inputs
from mmreg.estimator.regularizing import build_terms, derive_inputs
from mmreg.settings import is_auto
from mmreg.terms.dirichlet import mixture_term
from mmreg.terms.lda import token_posterior
from mmreg.topics import tokens, words

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel


class NewDocuments(NamedTuple):
    """What `read_new` gives. Every method for new documents takes it as X, so texts need be read only once."""

    counts: sparse.csr_array
    inputs: Mapping[str, Any]
    texts: list[str] | None = None
    """Kept only if a regularizer reads them."""

    def take(self, rows: np.ndarray) -> "NewDocuments":
        inputs = {name: take(value, rows) for name, value in self.inputs.items()}
        texts = None if self.texts is None else take(self.texts, rows)
        return NewDocuments(self.counts[rows], inputs, texts)

    def key(self) -> Hashable:
        """Equal for equal documents, within one process."""
        return digest_of({**self.inputs, "": self.counts}), hash(tuple(self.texts or ()))


def read_counted(model: "TopicModel", counts: sparse.csr_array, X: Any, keywords: Mapping[str, Any]) -> NewDocuments:
    """`read_new`, for an X whose words have been counted already."""
    if counts.shape[1] != len(model.vocabulary_):
        raise InputError(f"Expected counts of {len(model.vocabulary_):,} words, not {counts.shape[1]:,}.")
    declared = model.all_inputs()
    model.refuse_unread({name: value for name, value in keywords.items() if name not in declared})
    given = dict(keywords)
    if isinstance(X, Documents):
        given = X.inputs | given
        X = X.X
    regularizers = _acting_on_new(model).values()
    training_rows = TrainingRows(*model.training_rows_)
    inputs = checked_inputs([model, *regularizers], given, counts.shape[0], "document", training_rows, new=True)
    texts = tokens.as_texts(X) if any(each.reads_texts() for each in regularizers) else None
    return NewDocuments(words.without_banned(model, counts), inputs, texts)


def proportions(model: "TopicModel", documents: NewDocuments, chain: Estimate) -> np.ndarray:
    """Documents × K, under the topics of `chain`."""
    if documents.counts.shape[1] != len(model.vocabulary_):
        raise InputError(f"Expected counts of {len(model.vocabulary_):,} words, not {documents.counts.shape[1]:,}.")
    if not (chain.priors["doc"].all() and chain.priors["word"].all()):
        raise PluginError(f'{model.name} must set counts["doc"].prior and counts["word"].prior to read new documents.')
    if unknown := _acting_on_new(model).keys() - chain.regularizers.keys():
        raise InputError(f"This chain wasn't fitted with the regularizer {min(unknown)}.")
    n_topics = chain.counts["word"].shape[1]
    longest = int(documents.counts.sum(axis=1).max(initial=0))
    require_memory(memory_needed(longest, 0, 2, n_topics))
    batches = tokens.batches(documents.counts, n_topics)
    with Team(model.thread_count()) as team:
        parts = team.map(lambda rows: _sample(model, documents.take(rows), chain), batches)
    return np.concatenate([np.zeros((0, n_topics)), *parts])


def _sample(model: "TopicModel", documents: NewDocuments, chain: Estimate) -> np.ndarray:
    posterior, terms = posterior_of(model, documents, chain)
    moves_blocks = bool(terms) if is_auto(model.block_moves) else model.block_moves
    sampler = Chain(
        posterior,
        terms,
        seed=model.seed_,
        burn_in=model.n_inference_sweeps // 4,
        sampler=model.sampler,
        block_axes=["doc"] if moves_blocks else [],
        block_every=model.block_every,
        full_strengths={label: chain.regularizers[label]["strength"] for label in terms},
    )
    return _mean_proportions(sampler, model.n_inference_sweeps)


def posterior_of(model: "TopicModel", documents: NewDocuments, chain: Estimate) -> tuple[Posterior, dict[str, Term]]:
    """What is sampled: the model's frozen posterior, and the terms of the regularizers that act on new documents."""
    n_topics = chain.counts["word"].shape[1]
    regularizers = _acting_on_new(model)
    rows = Rows(documents.counts, documents.texts, None, documents.inputs, n_topics, model.seed_)
    derived = derive_inputs(regularizers, rows, new=True)
    data = tokens.as_sites(documents.counts, model.vocabulary_)
    data = replace(data, inputs=documents.inputs, derived=derived, fitted=chain)
    if model.inputs is not None:
        data = model.add_sites(data)
        counts = data.counts(n_topics)
        posterior = model.posterior(data, counts, np.random.default_rng(model.seed_))
    elif chain.priors["doc"].ndim == 2:
        raise PluginError(
            f"{model.name} gives each document its own prior, so it must declare inputs to read new ones."
        )
    else:
        counts = data.counts(n_topics)
        posterior = token_posterior(counts, mixture_term(counts, "doc", "auto"))
    terms = build_terms(regularizers, counts, "a new document", posterior.terms)
    _require_local(terms)
    return _frozen(posterior, chain.parameters, documents.counts, model.name), terms


def _acting_on_new(model: "TopicModel") -> dict[str, Regularizer]:
    carried = {label: each.for_new_documents() for label, each in model.fitted_regularizers().items()}
    return {label: each for label, each in carried.items() if each is not None}


def _frozen(posterior: Posterior, parameters: Mapping[str, np.ndarray], X: sparse.csr_array, owner: str) -> Posterior:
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
            learnt = parameters.get(f"{name}.{key}")
            if learnt is None or learnt.shape != value.shape:
                raise PluginError(
                    f"On new documents, {name}.{key} of {owner} must have the shape that it had in training."
                )
            value[...] = learnt
        terms[name] = replace(term, learn=None, refit=None)
    return replace(posterior, terms=terms, moves=(), start=None, streams=_by_document(counts, X, owner))


def _mean_proportions(chain: Chain, n_sweeps: int) -> np.ndarray:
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
    added = chain.pseudo_counts(mean)
    if added is not None:
        prior = prior + added
    return (mean + prior) / (docs.sizes + prior.sum(axis=-1))[:, None]


def _require_local(regularizers: Mapping[str, Term]) -> None:
    for label, term in regularizers.items():
        if term.local_to != "doc" or term.goal or term.learn or term.refit:
            raise PluginError(
                f'{label} acts on new documents, so its term must be local_to="doc", with no goal, learn or refit. '
                "Otherwise return None from for_new_documents."
            )


def _by_document(counts: Counts, X: sparse.csr_array, owner: str) -> Stretches:
    """A stretch of sites for each document in each kind, with a random key that depends on its words alone."""
    running = np.zeros(X.nnz + 1, np.uint64)
    np.cumsum(random_bits(random_bits(X.indices, 0), X.data), out=running[1:])
    starts = []
    for name, kind in counts.kinds.items():
        docs = counts["doc"].groups[kind.sites.start : kind.sites.stop]
        if len(docs) and ("doc" not in kind.axes or (docs[1:] < docs[:-1]).any()):
            raise PluginError(f"On new documents, the {name} of {owner} must belong to documents, in their order.")
        starts.append(kind.sites.start + np.searchsorted(docs, np.arange(X.shape[0], dtype=docs.dtype)))
    keys = np.diff(running[X.indptr])
    return Stretches(np.concatenate([*starts, [counts.n_sites]]), np.tile(keys, len(starts)))
