"""What models of documents share: reading texts or counts, topics, and the proportions of new documents."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin, clone, is_regressor
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError, PluginError
from mmreg.evaluation import perplexity as completion
from mmreg.models import inference, tokens
from mmreg.models.data import Data, groupings_from_columns, require_room
from mmreg.models.fitted_topics import components_of
from mmreg.models.regularizing import by_label
from mmreg.models.results import Estimate
from mmreg.models.topic_tables import TopicTables
from mmreg.settings import is_auto, require_whole


class TopicModel(TransformerMixin, TopicTables):
    """A model with a `doc` and a `word` axis, whose priors its `posterior` sets.

    X is a documents × words matrix of counts, a gensim corpus, or a list or column of texts or of token lists.
    `fit` also takes `vocabulary`, the words of a matrix's columns, and `groupings`, columns with a value for each
    document, each of which becomes an axis.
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

    def prepare(self, X: Any, y: Any, *, vocabulary: Any = None, groupings: Any = None) -> Data:  # type: ignore[override]
        counts = self._learn_words(tokens.materialize(X), vocabulary)
        if counts.nnz == 0:
            raise InputError("No words are left: every document is empty.")
        require_room(int(counts.sum()), sum(counts.shape), 2, self.n_components, self.n_chains)
        axes = tokens.token_groupings(counts, self.vocabulary_)
        return Data(axes if groupings is None else axes | groupings_from_columns(groupings, "doc", axes))

    def _learn_words(self, X: Any, vocabulary: Any) -> sparse.csr_array:
        self.tokenizer_ = None
        if tokens.is_text(X) or tokens.has_no_entries(X):
            if vocabulary is not None:
                raise InputError("vocabulary names the columns of a count matrix. For texts, set the tokenizer.")
            self.tokenizer_ = self.new_tokenizer()
            counts = tokens.whole_counts(self.tokenizer_.fit_transform(X))
            self.n_features_in_ = counts.shape[1]
            self._keep_vocabulary(self.tokenizer_.vocabulary_)
            return counts
        vocabulary = None if vocabulary is None else tokens.word_list(vocabulary)
        matrix = tokens.from_pairs(X, None if vocabulary is None else len(vocabulary))
        counts = tokens.whole_counts(self._validate(matrix, reset=True))
        require_room(0, sum(counts.shape), 2, self.n_components, self.n_chains)
        if vocabulary is None:
            vocabulary = getattr(self, "feature_names_in_", range(counts.shape[1]))
        if len(vocabulary) != counts.shape[1]:
            raise InputError(f"The vocabulary has {len(vocabulary):,} words, but X has {counts.shape[1]:,} columns.")
        self._keep_vocabulary(vocabulary)
        return counts

    def new_tokenizer(self) -> Tokenizer:
        """An unfitted tokenizer, as this model uses it. Counting a word once per document predicts better."""
        tokenizer = Tokenizer() if self.tokenizer is None else clone(self.tokenizer)
        return tokenizer.set_params(count_once=is_regressor(self)) if is_auto(tokenizer.count_once) else tokenizer

    def _validate(self, X: Any, reset: bool) -> Any:
        """scikit-learn's checks of a matrix's values, width and column names."""
        try:
            return validate_data(self, X, accept_sparse="csr", reset=reset, ensure_min_samples=int(reset))
        except ValueError as error:
            raise InputError(str(error)) from None

    def count_words(self, X: Any) -> sparse.csr_array:
        """New documents as counts over `vocabulary_`. Unseen words are skipped."""
        check_is_fitted(self)
        X = tokens.materialize(X)
        if tokens.has_no_entries(X):
            return sparse.csr_array((len(X), len(self.vocabulary_)), dtype=np.int32)
        if not tokens.is_text(X):
            return tokens.whole_counts(self._validate(tokens.from_pairs(X, len(self.vocabulary_)), reset=False))
        if self.tokenizer_ is None:
            raise InputError("This model was fitted on counts, so it can't read texts. Pass counts of the same words.")
        return tokens.whole_counts(self.tokenizer_.transform(X))

    def transform(self, X: Any) -> np.ndarray:
        """Documents × K proportions. A row sums to 1, and depends on no other row."""
        return self.infer(self.count_words(X), self.best_chain_)

    def fit_transform(self, X: Any, y: Any = None, **inputs: Any) -> np.ndarray:
        """`fit`, then `transform`. Unlike `doc_topics_`, these proportions haven't seen a document's own target."""
        X = tokens.materialize(X)
        return self.fit(X, y, **inputs).transform(X)

    def infer(self, counts: sparse.csr_array, chain: Estimate) -> np.ndarray:
        """The proportions of `count_words`' result, under the topics of one of `chains_`."""
        if counts.shape[1] != len(self.vocabulary_):
            raise InputError(f"Expected counts of {len(self.vocabulary_):,} words, not {counts.shape[1]:,}.")
        counts, alpha = tokens.whole_counts(counts), chain.priors["doc"]
        if not (alpha.all() and chain.priors["word"].all()):
            raise PluginError(
                f'{self.name} must set counts["doc"].prior and counts["word"].prior to read new documents.'
            )
        carried = {label: r.for_new_documents() for label, r in by_label(self.regularizers).items()}
        regularizers = {label: r for label, r in carried.items() if r is not None}
        if unknown := regularizers.keys() - chain.regularizers.keys():
            raise InputError(f"This model wasn't fitted with the regularizer {min(unknown)}. Fit it again.")
        require_room(int(counts.sum(axis=1).max(initial=0)), 0, 2, len(alpha))
        table, parts = inference.topic_table(components_of(chain)), [np.zeros((0, len(alpha)))]
        for batch in tokens.batches(counts, len(alpha)):
            sampler = inference.start_chain(
                batch,
                table,
                alpha,
                regularizers,
                seed=self.seed_,
                burn_in=self.n_inference_sweeps // 4,
                sampler=self.sampler,
                block_moves=self.block_moves,
                block_every=self.block_every,
                full_strengths={label: chain.regularizers[label]["strength"] for label in regularizers},
            )
            parts.append(inference.mean_proportions(sampler, self.n_inference_sweeps))
        return np.concatenate(parts)

    def perplexity(self, X: Any) -> float:
        """By document completion: half of each document's tokens give its proportions, and the rest are scored."""
        observed, held_out = completion.split_tokens(self.count_words(X), self.seed_)
        return completion.perplexity(held_out, self.infer(observed, self.best_chain_), self.components_)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of a held-out token, so higher is better."""
        return -float(np.log(self.perplexity(X)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags
