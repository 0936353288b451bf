"""What models of documents share: reading texts or counts, topics, and the proportions of new documents."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mmreg.data.inputs import Documents, TrainingRows, digest_of, take
from mmreg.data.tokenizer import Tokenizer
from mmreg.engine.chain import Chain
from mmreg.engine.counts import Counts, Kind
from mmreg.engine.estimate import Estimate
from mmreg.engine.team import Team
from mmreg.engine.terms import Posterior, Term
from mmreg.errors import InputError, MmregWarning, PluginError
from mmreg.estimator.data import Data, groupings_from_columns
from mmreg.estimator.memory import memory_needed, require_memory
from mmreg.estimator.plugin import Regularizer, Rows, checked_inputs
from mmreg.estimator.regularizing import build_terms, derive_inputs
from mmreg.evaluation import perplexity as completion
from mmreg.settings import changed_settings, is_auto, require_whole
from mmreg.terms.dirichlet import emission_term, mixture_term
from mmreg.terms.token_draw import token_draw, token_guides
from mmreg.topics import inference as new_documents
from mmreg.topics import tokens
from mmreg.topics.coding import CodedTopics
from mmreg.topics.editing.methods import EditableTopics
from mmreg.topics.editing.origin import Origin, banned_everywhere
from mmreg.topics.effects import TopicEffects
from mmreg.topics.lookup import TopicLookup


class NewDocuments(NamedTuple):
    """What `read_new` gives. Every method for new documents takes it as X, so texts need be read only once."""

    counts: sparse.csr_array
    inputs: Mapping[str, Any]
    texts: list[str] | None = None
    """Kept only if a regularizer reads them."""

    def as_X(self) -> "NewDocuments | sparse.csr_array":
        """Plain counts if there is nothing else, since a plugin's own `infer` or `predict` may expect those."""
        return self if self.inputs or self.texts is not None else self.counts

    def take(self, rows: np.ndarray) -> "NewDocuments":
        inputs = {name: take(value, rows) for name, value in self.inputs.items()}
        return NewDocuments(self.counts[rows], inputs, self.texts and take(self.texts, rows))


class TopicModel(TransformerMixin, TopicEffects, EditableTopics, TopicLookup, CodedTopics):
    """A model whose first sites are the "tokens", with a `doc` and a `word` axis. A subclass defines `posterior`.

    One that declares `inputs`, even as (), promises to read nothing else about the documents. Its `add_sites` and
    `posterior` are then called for new documents too. Any other model treats new documents as LDA does.
    """

    reads = "documents"

    tokenizer: Tokenizer | None = None
    """How texts are read; None is `Tokenizer()`."""
    n_inference_sweeps: int = 100
    """Sweeps over each new document. The first quarter is burn-in."""

    def check_settings(self) -> None:
        super().check_settings()
        require_whole("n_inference_sweeps", self.n_inference_sweeps, 1)
        if not isinstance(self.tokenizer, Tokenizer | None):
            raise InputError(f"tokenizer must be an mmreg.Tokenizer, not {self.tokenizer!r}.")

    def check_loaded(self) -> None:
        words = (self.tokenizer_ or self).vocabulary_
        if self.components_.shape != (self.alpha_.shape[-1], len(words)) or list(words) != list(self.vocabulary_):
            raise ValueError("its vocabulary doesn't match its topics")
        if not isinstance(self.seed_, int) or not 0 <= self.seed_ < 2**63:
            raise ValueError(f"its seed is {self.seed_!r}")

    def read(self, X: Any, y: Any, keywords: Mapping[str, Any]) -> Data:
        data = super().read(X, y, keywords)
        if origin := keywords.get("continues"):
            origin.require_same_names(self.fitted_regularizers())
        return data

    def prepare(
        self, X: Any, y: Any, *, vocabulary: Any = None, groupings: Any = None, continues: Any = None, **unread: Any
    ) -> Data:
        self.refuse_unread(unread)
        origin: Origin | None = continues
        self.__dict__.update(origin.attributes if origin else {})
        counts = origin.counts if origin else self._learn_words(tokens.materialize(X), y, vocabulary)
        if counts.nnz == 0:
            raise InputError("No words are left: every document is empty.")
        require_memory(memory_needed(int(counts.sum()), 0, 2, 0, self.n_chains))  # the tables are checked later
        axes = tokens.token_groupings(counts, self.vocabulary_)
        axes |= {} if groupings is None else groupings_from_columns(groupings, "doc", axes)
        kinds = {"tokens": Kind(range(len(axes["doc"].groups)), tuple(axes))}
        return Data(
            axes, self.read_target(y, counts.shape[0]), kinds=kinds, inherited=origin.inherited if origin else None
        )

    def fitted_regularizers(self) -> dict[str, Regularizer]:
        fitted = super().fitted_regularizers()
        for label in [label for label, each in fitted.items() if each.reads_words and hasattr(self, "vocabulary_")]:
            fitted[label] = copy.copy(fitted[label])
            fitted[label].find_words = self.word_finder()
        return fitted

    def content_of(self, X: Any, data: Data) -> tuple[sparse.csr_array, list[str] | None, None]:
        return data.word_counts(), tokens.as_texts(X), None

    def read_target(self, y: Any, n_documents: int) -> dict[str, np.ndarray]:
        """What the model's terms need of y, for `data.observed`."""
        return {}

    def _learn_words(self, X: Any, y: Any, vocabulary: Any) -> sparse.csr_array:
        self.tokenizer_ = None
        if tokens.is_text(X) or tokens.has_no_entries(X):
            if vocabulary is not None:
                raise InputError("vocabulary names the columns of a count matrix. For texts, set the tokenizer.")
            self.tokenizer_ = self.tokenizer_for(y)
            counts = tokens.whole_counts(self.tokenizer_.fit_transform(X))
            self.n_features_in_ = counts.shape[1]
            self.vocabulary_ = np.array([str(word) for word in self.tokenizer_.vocabulary_], object)
            return counts
        if self.tokenizer is not None and (changed := changed_settings(self.tokenizer)):
            message = f"X holds counts, not texts, so the tokenizer's {', '.join(changed)} did nothing."
            warnings.warn(message, MmregWarning, stacklevel=2)
        vocabulary = None if vocabulary is None else tokens.word_list(vocabulary)
        matrix = tokens.from_pairs(X, None if vocabulary is None else len(vocabulary))
        counts = tokens.whole_counts(self._validate(matrix, reset=True))
        require_memory(memory_needed(0, sum(counts.shape), 2, self.n_components, self.n_chains))
        if vocabulary is None:
            vocabulary = getattr(self, "feature_names_in_", range(counts.shape[1]))
        if len(vocabulary) != counts.shape[1]:
            raise InputError(f"The vocabulary has {len(vocabulary):,} words, but X has {counts.shape[1]:,} columns.")
        self.vocabulary_ = np.array([str(word) for word in vocabulary], object)
        return counts

    def new_tokenizer(self) -> Tokenizer:
        """An unfitted tokenizer, as this model uses it. Counting a word once per document predicts better."""
        tokenizer = Tokenizer() if self.tokenizer is None else clone(self.tokenizer)
        return tokenizer.set_params(count_once=needs_target(self)) if is_auto(tokenizer.count_once) else tokenizer

    def tokenizer_for(self, y: Any) -> Tokenizer:
        """`new_tokenizer`, in a fit on this target."""
        return self.new_tokenizer()

    def _validate(self, X: Any, reset: bool) -> Any:
        """scikit-learn's checks of a matrix's values, width and column names."""
        try:
            return validate_data(self, X, accept_sparse="csr", reset=reset, ensure_min_samples=int(reset))
        except ValueError as error:
            raise InputError(str(error)) from None

    def count_words(self, X: Any) -> sparse.csr_array:
        """New documents as counts over `vocabulary_`. Unseen and banned words are skipped."""
        check_is_fitted(self)
        return self.without_banned(self.count_all_words(tokens.materialize(X.X if isinstance(X, Documents) else X)))

    def without_banned(self, counts: sparse.csr_array) -> sparse.csr_array:
        if not (banned := banned_everywhere(self)) or counts.shape[1] != len(self.vocabulary_):
            return counts
        return tokens.whole_counts(counts * np.array([word not in banned for word in self.vocabulary_]))

    def count_all_words(self, X: Any) -> sparse.csr_array:
        if tokens.has_no_entries(X):
            return sparse.csr_array((len(X), len(self.vocabulary_)), dtype=np.int32)
        if not tokens.is_text(X):
            return tokens.whole_counts(self._validate(tokens.from_pairs(X, len(self.vocabulary_)), reset=False))
        if self.tokenizer_ is None:
            raise InputError("This model was fitted on counts, so it can't read texts. Pass counts of the same words.")
        return tokens.whole_counts(self.tokenizer_.transform(X))

    def read_new(self, X: Any, **inputs: Any) -> NewDocuments:
        """New documents' counts, with their other inputs checked."""
        if isinstance(X, NewDocuments):
            return X
        X = tokens.materialize(X)
        return self.with_inputs(self.count_words(X), X, **inputs)

    def with_inputs(self, counts: sparse.csr_array, X: Any, /, **keywords: Any) -> NewDocuments:
        """`read_new`, for an X whose words have been counted already."""
        declared = self.all_inputs()
        counts = self.without_banned(counts)
        self.refuse_unread({name: value for name, value in keywords.items() if name not in declared})
        readers = [self, *self._acting_on_new().values()]
        rows = getattr(self, "training_rows_", (np.zeros(0), 0))
        given = (X.inputs if isinstance(X, Documents) else {}) | keywords
        inputs = checked_inputs(readers, given, counts.shape[0], "document", TrainingRows(*rows), new=True)
        wants_texts = any(each.reads_texts() for each in self._acting_on_new().values())
        return NewDocuments(
            counts, inputs, tokens.as_texts(X.X if isinstance(X, Documents) else X) if wants_texts else None
        )

    def transform(self, X: Any, **inputs: Any) -> np.ndarray:
        """Documents × K proportions. A row sums to 1, and depends on no other row.

        X and `inputs` are as for `fit`, but a matrix of links has a column for each training document.
        """
        return self.infer(self.read_new(X, **inputs).as_X(), self.best_chain_)

    def fit_transform(self, X: Any, y: Any = None, **inputs: Any) -> np.ndarray:
        """`fit`, then `transform`. Unlike `doc_topics_`, these proportions haven't seen a document's own target."""
        X = tokens.materialize(X)
        return self.fit(X, y, **inputs).transform(X, **{k: v for k, v in inputs.items() if k in self.all_inputs()})

    def infer(self, counts: sparse.csr_array | NewDocuments, chain: Estimate, **inputs: Any) -> np.ndarray:
        """The proportions of `count_words`' or `read_new`'s result, under the topics of one of `chains_`."""
        documents = (
            counts
            if isinstance(counts, NewDocuments)
            else self.with_inputs(tokens.whole_counts(counts), None, **inputs)
        )
        if documents.counts.shape[1] != len(self.vocabulary_):
            raise InputError(f"Expected counts of {len(self.vocabulary_):,} words, not {documents.counts.shape[1]:,}.")
        if not (chain.priors["doc"].all() and chain.priors["word"].all()):
            raise PluginError(
                f'{self.name} must set counts["doc"].prior and counts["word"].prior to read new documents.'
            )
        if unknown := self._acting_on_new().keys() - chain.regularizers.keys():
            raise InputError(f"This model wasn't fitted with the regularizer {min(unknown)}. Fit it again.")
        if (known := vars(self).get("_inferred")) is None:
            return self._sample_new(documents, chain)
        key = id(chain), digest_of({**documents.inputs, "": documents.counts}), hash(tuple(documents.texts or ()))
        if key not in known:
            known[key] = self._sample_new(documents, chain)
        return known[key].copy()

    def remembering(self) -> Self:
        """A copy that samples the same new documents only once, for a caller with several questions about them."""
        twin = copy.copy(self)
        twin.__dict__["_inferred"] = {}
        return twin

    def _sample_new(self, documents: NewDocuments, chain: Estimate) -> np.ndarray:
        n_topics = chain.counts["word"].shape[1]
        require_memory(memory_needed(int(documents.counts.sum(axis=1).max(initial=0)), 0, 2, n_topics))

        def sample(rows: np.ndarray) -> np.ndarray:
            posterior, terms = self.posterior_of_new(documents.take(rows), chain)
            sampler = Chain(
                posterior,
                terms,
                seed=self.seed_,
                burn_in=self.n_inference_sweeps // 4,
                sampler=self.sampler,
                block_axes=["doc"] if self.block_moves is True or (self.block_moves and terms) else [],
                block_every=self.block_every,
                full_strengths={label: chain.regularizers[label]["strength"] for label in terms},
            )
            return new_documents.mean_proportions(sampler, self.n_inference_sweeps)

        with Team(self.thread_count()) as team:
            parts = team.map(sample, tokens.batches(documents.counts, n_topics))
        return np.concatenate([np.zeros((0, n_topics)), *parts])

    def posterior_of_new(self, documents: NewDocuments, chain: Estimate) -> tuple[Posterior, dict[str, Term]]:
        """What `infer` samples: the model's frozen posterior, and the terms of the regularizers that act here."""
        axes = tokens.token_groupings(documents.counts, self.vocabulary_)
        n_topics = chain.counts["word"].shape[1]
        kinds = {"tokens": Kind(range(len(axes["doc"].groups)), tuple(axes))}
        rows = Rows(documents.counts, documents.texts, None, documents.inputs, n_topics, self.seed_)
        derived = derive_inputs(self._acting_on_new(), rows, new=True)
        data = Data(axes, kinds=kinds, inputs=documents.inputs, derived=derived, fitted=chain)
        if self.inputs is None:
            posterior = _learnt_lda(counts := data.counts(n_topics), self.name)
        else:
            data = self.add_sites(data)
            posterior = self.posterior(data, counts := data.counts(n_topics), np.random.default_rng(self.seed_))
        terms = build_terms(self._acting_on_new(), counts, "a new document", posterior.terms)
        new_documents.require_local(terms)
        return new_documents.frozen(posterior, chain.parameters, documents.counts, self.name), terms

    def _acting_on_new(self) -> dict[str, Regularizer]:
        carried = {label: each.for_new_documents() for label, each in self.fitted_regularizers().items()}
        return {label: each for label, each in carried.items() if each is not None}

    def perplexity(self, X: Any, **inputs: Any) -> float:
        """By document completion: half of each document's tokens give its proportions, and the rest are scored."""
        documents = self.read_new(X, **inputs)
        observed, held_out = completion.split_tokens(documents.counts, self.seed_)
        proportions = self.infer(documents._replace(counts=tokens.whole_counts(observed)).as_X(), self.best_chain_)
        return completion.perplexity(held_out, proportions, self.components_)

    def score(self, X: Any, y: Any = None, **inputs: Any) -> float:
        """The mean log-likelihood of a held-out token, so higher is better."""
        return -float(np.log(self.perplexity(X, **inputs)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags


def needs_target(model: BaseEstimator) -> bool:
    """Whether the model predicts a y, as a regressor or as a classifier."""
    return get_tags(model).estimator_type in ("regressor", "classifier")


def _learnt_lda(counts: Counts, owner: str) -> Posterior:
    if counts.fitted and counts.fitted.priors["doc"].ndim == 2:
        raise PluginError(f"{owner} gives each document its own prior, so it must declare inputs to read new ones.")
    terms = {"mixture": mixture_term(counts, "doc", "auto"), "emission": emission_term(counts, "word", "auto")}
    draw = token_draw(counts, "doc", "word", tuple(terms))
    guides = token_guides(counts, "doc", "word")
    return Posterior(counts=counts, terms=terms, draw=draw, guides=guides)
