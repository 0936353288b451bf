"""Turns documents into a documents × words matrix of counts."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from Stemmer import algorithms

from mmreg.data.analyzer import Analyzer
from mmreg.data.phrases import collocations
from mmreg.data.stop_words import NEGATIONS, STOP_WORDS
from mmreg.data.tally import Tally, as_document, tally
from mmreg.data.vocabulary import by_stem, choose_vocabulary, count_over, document_frequencies
from mmreg.data.words import fold
from mmreg.errors import InputError, MmregWarning
from mmreg.settings import Settings, is_auto, require_choice, require_switch, require_whole

_FUNCTION_WORDS = 0.15  # running text has twice this share of its own language's stop words, or more


@dataclass(frozen=True)
class TokenizerSummary:
    """What fitting kept and dropped. Words are distinct; tokens are their occurrences."""

    documents: int
    empty_documents: int
    words_kept: int
    words_dropped: int
    tokens_kept: int
    tokens_dropped: int
    commonest_dropped: tuple[tuple[str, int], ...]


class Tokenizer(TransformerMixin, Settings, auto_wrap_output_keys=None):
    """Counts the words of texts or token lists, one row for every document. docs/tokenizing.md has the rules."""

    stop_words: str | Sequence[str] | None = "english"
    """Words to leave out: a language's name, a list of words, or None."""
    extra_stop_words: Sequence[str] = ()
    """Words to leave out besides `stop_words`, even negations."""
    keep_words: Sequence[str] = ()
    """Words that no stop list or frequency limit removes."""
    negations: str | Sequence[str] | None = "auto"
    """Words such as "not": a language, a list, or None. "auto" is the language of `stop_words`, or else English."""
    bind_negations: bool = True
    """Read "not very good" as "not_good"."""
    min_df: int | float | str = "auto"
    """The fewest documents a word must be in, or a share of them. "auto" is 1, 2 from 100 documents, 3 from 1,000."""
    max_df: int | float = 1.0
    """The most documents a word may be in, or a share of them."""
    max_words: int | None = None
    """Keep only this many words, those in the most documents. None sets no limit."""
    bigrams: bool = False
    """Also count pairs of neighbouring words, such as "battery life"."""
    phrases: bool = False
    """Find the pairs of words that belong together, such as "customer service", and count each as one word."""
    stem: str | None = None
    """A language, such as "english". A word's forms then count as one, which is shown as the commonest of them."""
    count_once: bool | str = "auto"
    """Count a word at most once per document. "auto" does so inside a model that predicts a number or two classes."""
    lowercase: bool = True
    """Put every word in lower case."""
    unspaced_ngram: int = 2
    """How many characters make a token in scripts without spaces, such as Chinese, Japanese and Thai."""
    split: Callable[[str], Iterable[str]] | None = None
    """Your own function from a text to its words, in place of the built-in splitting."""

    def fit(self, documents: Any, y: Any = None) -> Self:
        self.fit_transform(documents)
        return self

    def fit_transform(self, documents: Any, y: Any = None) -> sparse.csr_matrix:
        return self._learn(documents, [])[0]

    def extend(self, documents: Any) -> tuple[sparse.csr_matrix, np.ndarray]:
        """Add the words that a fit on these documents would keep, after the known ones.

        Gives the counts, and for each document how many of its distinct words are still unknown.
        """
        check_is_fitted(self)
        counts, found = self._learn(documents, self.vocabulary_.tolist())
        analyzer = self.analyzer()
        known = set(self.vocabulary_)
        is_unknown = np.array([not (token in known or analyzer.is_bigram(token)) for token in found.tokens], int)
        return counts, found.counts.sign() @ is_unknown

    def _learn(self, documents: Any, known: list[str]) -> tuple[sparse.csr_matrix, Tally]:
        analyzer = self.analyzer()
        phrases = []
        if self.phrases:
            documents = list(documents) if isinstance(documents, Iterator) else documents  # they are read again
            # Two known words stay apart, or their new counts wouldn't compare with their old ones.
            stem = analyzer.stemmer()
            old = set(map(stem, known))
            phrases = [pair for pair in collocations(documents, analyzer) if not old.issuperset(stem(pair).split())]
        while True:
            found = self._tally(documents, [*phrases, *known])
            vocabulary = list(dict.fromkeys([*known, *self._choose(found, analyzer, may_be_empty=bool(known))]))
            if not (lost := set(phrases).intersection(found.tokens) - set(vocabulary)):
                break
            phrases = [phrase for phrase in phrases if phrase not in lost]  # each then counts as its two words
        self._warn_of_another_language(found)
        counts, unknown = count_over(found, vocabulary, analyzer, self.count_once)
        dropped = found.stopped + unknown
        self.vocabulary_ = np.array(vocabulary, dtype=object)
        self.summary_ = TokenizerSummary(
            documents=counts.shape[0],
            empty_documents=int(np.sum(np.diff(counts.indptr) == 0)),
            words_kept=len(vocabulary),
            words_dropped=len(dropped),
            tokens_kept=int(counts.sum()),
            tokens_dropped=dropped.total(),
            commonest_dropped=tuple(dropped.most_common(20)),
        )
        return counts, found

    def _choose(self, found: Tally, analyzer: Analyzer, may_be_empty: bool) -> list[str]:
        limits = self.min_df, self.max_df, self.max_words
        try:
            return choose_vocabulary(document_frequencies(found), found.counts.shape[0], analyzer, *limits)
        except InputError:
            if may_be_empty:
                return []
            raise

    def _tally(self, documents: Any, known: Collection[str]) -> Tally:
        analyzer = self._with_phrases(known)
        return by_stem(tally(documents, analyzer), analyzer, known)

    def _with_phrases(self, known: Collection[str]) -> Analyzer:
        analyzer = self.analyzer()
        phrases = (word for word in known if " " in word) if self.phrases else ()
        return replace(analyzer, phrases=frozenset(map(analyzer.stemmer(), phrases)))

    def _warn_of_another_language(self, found: Tally) -> None:
        if not isinstance(self.stop_words, str) or not found.tokens:
            return
        seen: Counter[str] = Counter(found.stopped)
        seen.update(dict(zip(found.tokens, np.ravel(found.counts.sum(axis=0)).tolist(), strict=True)))
        hits = {language: sum(seen[word] for word in set(words.split())) for language, words in STOP_WORDS.items()}
        best = max(hits, key=hits.__getitem__)
        total = seen.total()
        n_distinct = sum(word in seen for word in set(STOP_WORDS[best].split()))
        if hits[best] > max(_FUNCTION_WORDS * total, 2 * hits[self.stop_words.lower()]) and n_distinct >= 5:
            message = (
                f"The stop words are {self.stop_words.title()}, but the texts seem to be {best.title()}, whose stop "
                f"words are {hits[best] / total:.0%} of them. Set the tokenizer's stop_words to {best}."
            )
            warnings.warn(message, MmregWarning, stacklevel=4)

    def transform(self, documents: Any) -> sparse.csr_matrix:
        return self.transform_with_unseen(documents)[0]

    def transform_with_unseen(self, documents: Any) -> tuple[sparse.csr_matrix, int]:
        """The counts, and how many tokens were skipped for being outside the vocabulary (stop words aside)."""
        check_is_fitted(self)
        found = self._tally(documents, self.vocabulary_)
        counts, unknown = count_over(found, self.vocabulary_, self.analyzer(), self.count_once)
        return counts, unknown.total()

    def count_unseen(self, documents: Any) -> int:
        return self.transform_with_unseen(documents)[1]

    def tokens(self, document: Any) -> list[str]:
        """The tokens that would be looked up in the vocabulary, before any stemming."""
        [(tokens, _)] = self._with_phrases(getattr(self, "vocabulary_", ())).analyze([as_document(document)])
        return tokens

    def ignored(self, document: Any) -> list[str]:
        """The distinct words of a document that don't count: its stop words, then its unseen words."""
        check_is_fitted(self)
        analyzer = self.analyzer()
        found = self._tally([as_document(document)], self.vocabulary_)
        return list(found.stopped + count_over(found, self.vocabulary_, analyzer, self.count_once)[1])

    def with_vocabulary(self, words: Iterable[str]) -> Self:
        """Takes these words as the columns, in this order, in place of fitting."""
        vocabulary = _word_list("The vocabulary", words)
        if not vocabulary or len(set(vocabulary)) < len(vocabulary):
            raise InputError("The vocabulary must have at least one word, and no word twice.")
        self.vocabulary_ = np.array(vocabulary, dtype=object)
        self.__dict__.pop("summary_", None)
        return self

    def frozen_params(self) -> dict[str, Any]:
        """Every setting but `split`, ready for JSON, with word lists spelt out so that later releases read alike."""
        analyzer = self.analyzer()
        params = self.get_params(deep=False)
        del params["split"]
        return {name: value.item() if isinstance(value, np.generic) else value for name, value in params.items()} | {
            "stop_words": sorted(analyzer.stop_words),
            "extra_stop_words": sorted(analyzer.dropped_negations),
            "keep_words": sorted(analyzer.keep_words),
            "negations": sorted(analyzer.negations),
        }

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return self.vocabulary_.copy()

    def set_output(self, *, transform: str | None = None) -> Self:
        """Counts stay sparse whatever a pipeline asks of its steps, as a DataFrame of them could fill the memory."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def analyzer(self) -> Analyzer:
        """Check the settings, and return the rules that they give for turning a document into tokens."""
        for name in ("bind_negations", "bigrams", "phrases", "count_once", "lowercase"):
            require_switch(name, getattr(self, name), or_auto=name == "count_once")
        require_whole("unspaced_ngram", self.unspaced_ngram, 1, 8)
        if self.bigrams and self.phrases:
            raise InputError(
                "bigrams counts every pair of words, and phrases only those that belong together. Set one."
            )
        if self.stem is not None:
            require_choice("stem", self.stem, algorithms())
        if self.split is not None and not callable(self.split):
            raise InputError(f"split must be a function from a text to its words, not {self.split!r}.")
        negations = self.negations
        if is_auto(negations):
            negations = self.stop_words if isinstance(self.stop_words, str) else "english"
        extra = _word_set("extra_stop_words", self.extra_stop_words)
        kept = _word_set("keep_words", self.keep_words)
        negation_words = _word_set("negations", negations, NEGATIONS)
        return Analyzer(
            stop_words=_word_set("stop_words", self.stop_words, STOP_WORDS) | extra,
            keep_words=kept,
            negations=negation_words,
            dropped_negations=frozenset(
                word for word in extra - kept if word in negation_words or word.endswith("n't")
            ),
            bind_negations=self.bind_negations,
            bigrams=self.bigrams,
            lowercase=self.lowercase,
            unspaced_ngram=self.unspaced_ngram,
            split=self.split,
            stem=self.stem,
        )


def _word_list(name: str, value: Any) -> list[str]:
    words = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else None
    if words is None or not all(isinstance(word, str) for word in words):
        raise InputError(f"{name} must be a list of words, each a string, not {value!r:.60}.")
    return [str(word) for word in words]


def _word_set(name: str, value: Any, by_language: dict[str, str] | None = None) -> frozenset[str]:
    if by_language and isinstance(value, str):
        require_choice(name, value.lower(), by_language)
        return frozenset(by_language[value.lower()].split())
    return frozenset(() if value is None else map(fold, _word_list(name, value)))
