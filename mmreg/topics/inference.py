"""Samples new documents. It is the training engine on a posterior in which all that training learnt is frozen."""

import copy
import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from mmreg.data.inputs import Column, Documents, Links, TrainingRows, digest_of, take
from mmreg.engine.chain import Chain
from mmreg.engine.counts import Counts
from mmreg.engine.estimate import Estimate, Fitted
from mmreg.engine.kept_kernels import KeptKernels
from mmreg.engine.streams import Stretches, random_bits
from mmreg.engine.team import Team
from mmreg.engine.terms import Posterior, Term
from mmreg.errors import InputError, PluginError
from mmreg.estimator.memory import memory_needed, require_memory
from mmreg.estimator.plugin import Plugin, Regularizer, Rows, checked_inputs
from mmreg.estimator.regularizing import build_terms, derive_each, merged, set_up_for_new
from mmreg.evaluation.perplexity import split_tokens
from mmreg.settings import is_auto
from mmreg.structure.layout import EARLIER, VECTORS
from mmreg.terms.dirichlet import mixture_term
from mmreg.terms.lda import token_posterior
from mmreg.topics import tokens
from mmreg.topics.themes.examples import Earlier
from mmreg.topics.themes.landmarks import Content
from mmreg.topics.words import NewWords

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_WORTH_CHECKING = 2**20  # bytes. Asking how much memory is free takes longer than a short document does


class NewDocuments(NamedTuple):
    """What `read_new` gives. Every method for new documents takes it as X, so texts need be read only once."""

    counts: sparse.csr_array
    inputs: Mapping[str, Any]
    texts: list[str] | None = None
    """Kept only if a regularizer reads them."""
    by_counts_alone: bool = False
    """If true, the inputs and the texts have no say in the proportions."""
    n_unseen: np.ndarray | None = None
    """How many of each text's tokens are outside the vocabulary."""

    def take(self, rows: np.ndarray) -> "NewDocuments":
        inputs = {name: take(value, rows) for name, value in self.inputs.items()}
        texts = None if self.texts is None else take(self.texts, rows)
        n_unseen = None if self.n_unseen is None else self.n_unseen[rows]
        return NewDocuments(self.counts[rows], inputs, texts, self.by_counts_alone, n_unseen)

    def content(self, vectors: np.ndarray | None) -> Content:
        n_unseen = np.zeros(self.counts.shape[0], int) if self.n_unseen is None else self.n_unseen
        return Content(self.counts, n_unseen, vectors)

    def key(self) -> Hashable:
        """Equal for equal documents, within one process."""
        return digest_of({**self.inputs, "": self.counts}), hash(tuple(self.texts or ())), self.by_counts_alone

    def hides_from(self, plugin: Plugin) -> bool:
        """Whether the plugin would read something besides the counts, which it mustn't."""
        reads_texts = isinstance(plugin, Regularizer) and plugin.reads_texts()
        return self.by_counts_alone and (reads_texts or any(each.name in self.inputs for each in plugin.needs()))


def complete(model: "TopicModel", documents: NewDocuments) -> tuple[sparse.csr_array, np.ndarray]:
    """A random half of each document's tokens, and proportions that come from nothing but the other half."""
    observed, scored = split_tokens(documents.counts, model.seed_)
    halves = documents._replace(counts=tokens.whole_counts(observed), by_counts_alone=True)
    return scored, model.infer(halves, model.best_chain_)


class Placed(NamedTuple):
    proportions: np.ndarray
    closeness: np.ndarray
    """Empty unless it was asked for."""


Measure = Callable[[Content], np.ndarray]


class _Ready(NamedTuple):
    regularizers: dict[str, Regularizer]
    libraries: ThreadpoolController


class Inference:
    """All that a fitted model needs for new documents. Each part is set up when first needed, and then kept.

    It keeps nothing of the documents, and any thread may call it.
    """

    def __init__(self, model: "TopicModel") -> None:
        """`model` is a copy with the settings of the fit, which nobody will change."""
        self._model = model
        self.words = NewWords(model)
        self._kernels = KeptKernels()
        self._fitted = {id(chain): Fitted(**vars(chain)) for chain in model.chains_}
        self._ready: _Ready | None = None
        self._setting_up = threading.Lock()

    def read(
        self, counts: sparse.csr_array, X: Any, keywords: Mapping[str, Any], n_unseen: np.ndarray | None = None
    ) -> NewDocuments:
        """`read_new`, for an X whose words have been counted already."""
        model = self._model
        self._require_own_words(counts)
        declared = model.all_inputs()
        model.refuse_unread({name: value for name, value in keywords.items() if name not in declared})
        given = dict(keywords)
        if isinstance(X, Documents):
            given = X.inputs | given
            X = X.X
        regularizers = self._acting.values()
        training_rows = TrainingRows(*model.training_rows_)
        inputs = checked_inputs([model, *regularizers], given, counts.shape[0], "document", training_rows, new=True)
        texts = tokens.as_texts(X) if any(each.reads_texts() for each in regularizers) else None
        return NewDocuments(self.words.without_banned(counts), inputs, texts, n_unseen=n_unseen)

    def place(
        self, documents: NewDocuments, chain: Estimate, thread_count: Callable[[], int], measure: Measure | None = None
    ) -> Placed:
        """Documents × K, under the topics of `chain`. `measure` sees each batch's vectors, so none is made twice."""
        self._require_own_words(documents.counts)
        fitted = self._as_fitted(chain)
        n_topics = chain.counts["word"].shape[1]
        n_bytes = memory_needed(int(tokens.lengths(documents.counts).max(initial=0)), 0, 2, n_topics)
        if n_bytes > _WORTH_CHECKING:
            require_memory(n_bytes)
        batches = list(tokens.batches(documents.counts, n_topics))
        if len(batches) == 1:
            return self._sample(documents, fitted, measure)
        with Team(thread_count()) as team:
            parts = team.map(lambda rows: self._sample(documents.take(rows), fitted, measure), batches)
        nothing = Placed(np.zeros((0, n_topics)), np.zeros(0))
        return Placed(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def as_rows(self, documents: NewDocuments) -> Rows:
        """The documents with what the regularizers derive of them, such as their neighbors. Nothing is sampled."""
        self._require_own_words(documents.counts)
        ready = self._set_up()
        regularizers = {label: copy.copy(each) for label, each in ready.regularizers.items()}
        model = self._model
        rows = Rows(documents.counts, documents.texts, None, documents.inputs, model.n_components_, model.seed_)
        derived = merged(derive_each(regularizers, rows, new=True, libraries=ready.libraries))
        return rows._replace(inputs={**documents.inputs, **derived})

    def vectors(self, counts: sparse.csr_array, X: Any, keywords: Mapping[str, Any]) -> np.ndarray | None:
        """The `VECTORS` of an update's documents, or None if they lack an input that the fit had."""
        model = self._model
        declared = {name for name, kind in model.all_inputs().items() if not isinstance(kind, Links)}
        given = {name: value for name, value in keywords.items() if name in declared and value is not None}
        # An optional column, such as the codes of a few documents, is rarely given again, and makes no vectors.
        kinds = [model.all_inputs()[name] for name in declared]
        optional = [kind.name for kind in kinds if not kind.required and not isinstance(kind, Column)]
        if any(name in model.given_inputs_ and name not in given for name in optional):
            return None
        ready = self._set_up()
        readers = {label: copy.copy(each) for label, each in ready.regularizers.items() if each.reads_rows()}
        inputs = checked_inputs(
            readers.values(), given, counts.shape[0], "document", TrainingRows(*model.training_rows_), new=True
        )
        rows = Rows(counts, tokens.as_texts(X), None, inputs, model.n_components_, model.seed_)
        return merged(derive_each(readers, rows, new=True, libraries=ready.libraries)).get(VECTORS)

    def posterior(self, documents: NewDocuments, chain: Estimate) -> tuple[Posterior, dict[str, Term]]:
        """What is sampled: the frozen posterior, and the terms of the regularizers that act on new documents."""
        model = self._model
        fitted = self._as_fitted(chain)
        n_topics = chain.counts["word"].shape[1]
        ready = self._set_up()
        regularizers = {
            label: copy.copy(each) for label, each in ready.regularizers.items() if not documents.hides_from(each)
        }
        rows = Rows(
            documents.counts, documents.texts, None, {**documents.inputs, **self._earlier}, n_topics, model.seed_
        )
        derived = merged(derive_each(regularizers, rows, new=True, libraries=ready.libraries))
        data = tokens.as_sites(documents.counts, model.vocabulary_)
        data = replace(data, inputs=documents.inputs, derived=derived, fitted=fitted)
        if documents.hides_from(model):
            counts = data.counts(n_topics)
            average = fitted.once("average prior", lambda: np.atleast_2d(chain.priors["doc"]).mean(axis=0))
            priors = np.tile(average, (documents.counts.shape[0], 1))
            posterior = token_posterior(counts, mixture_term(counts, "doc", priors))
        elif model.inputs is not None:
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

    def _sample(self, documents: NewDocuments, fitted: Fitted, measure: Measure | None) -> Placed:
        model = self._model
        with self._kernels.in_use():
            posterior, terms = self.posterior(documents, fitted)
            moves_blocks = bool(terms) if is_auto(model.block_moves) else model.block_moves
            sampler = Chain(
                posterior,
                terms,
                seed=model.seed_,
                burn_in=model.n_inference_sweeps // 4,
                sampler=model.sampler,
                block_axes=["doc"] if moves_blocks else [],
                block_every=model.block_every,
                full_strengths={label: fitted.regularizers[label]["strength"] for label in terms},
            )
            proportions = _mean_proportions(sampler, model.n_inference_sweeps)
        if measure is None:
            return Placed(proportions, np.zeros(0))
        return Placed(proportions, measure(documents.content(posterior.counts.inputs.get(VECTORS))))

    def _require_own_words(self, counts: sparse.csr_array) -> None:
        n_words = len(self._model.vocabulary_)
        if counts.shape[1] != n_words:
            raise InputError(f"Expected counts of {n_words:,} words, not {counts.shape[1]:,}.")

    def _as_fitted(self, chain: Estimate) -> Fitted:
        """Nothing is kept for a chain of another model."""
        fitted = chain if isinstance(chain, Fitted) else self._fitted.get(id(chain)) or Fitted(**vars(chain))
        if not fitted.once("has priors", lambda: chain.priors["doc"].all() and chain.priors["word"].all()):
            name = self._model.name
            raise PluginError(f'{name} must set counts["doc"].prior and counts["word"].prior to read new documents.')
        if unknown := self._acting.keys() - chain.regularizers.keys():
            raise InputError(f"This chain wasn't fitted with the regularizer {min(unknown)}.")
        return fitted

    @cached_property
    def _earlier(self) -> dict[str, Any]:
        model = self._model
        past = model.lineage_.past
        if past is None or past["totals"]["examples"] is None:
            return {}
        return {EARLIER: Earlier(past["totals"]["examples"], len(model.vocabulary_), model.seed_)}

    @cached_property
    def _acting(self) -> dict[str, Regularizer]:
        """The regularizers that act on new documents."""
        carried = {label: each.for_new_documents() for label, each in self._model.fitted_regularizers().items()}
        return {label: each for label, each in carried.items() if each is not None}

    def _set_up(self) -> _Ready:
        """The first thread to come loads encoders and builds indexes, and the others wait for it."""
        with self._setting_up:
            if self._ready is None:
                regularizers = set_up_for_new(self._acting)
                libraries = ThreadpoolController()  # with those that the regularizers have just loaded
                self._ready = _Ready(regularizers, libraries)
            return self._ready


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
