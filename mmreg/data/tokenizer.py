"""Turns documents into a documents × words matrix of counts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from operator import is_not
from typing import Any, NamedTuple, Self, cast

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from Stemmer import algorithms

from mmreg.data.analyzer import Analyzer, Document, as_answer, as_strings
from mmreg.data.finding_languages import find_languages, with_sample
from mmreg.data.languages import LANGUAGE_CODES, LANGUAGE_NAMES, WordLists, warn_of_another_language, word_list
from mmreg.data.own_language import Language
from mmreg.data.phrases import collocations
from mmreg.data.stemmer_record import StemmerRecord, record_stemmer, require_same_stemmer
from mmreg.data.tally import Tally, as_document, tally
from mmreg.data.vocabulary import auto_min_df, by_stem, choose_vocabulary, count_over, document_frequencies
from mmreg.data.words import FOLDS
from mmreg.errors import InputError
from mmreg.estimator import migrations
from mmreg.settings import Settings, is_auto, require_choice, require_switch, require_whole

_DROPPED_WORDS_LISTED = 20
_RULES_VERSION = 2  # raise it with any change to how texts are read, and keep the earlier rules for saved models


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

    @classmethod
    def of(cls, document_sizes: np.ndarray, n_words: int, dropped: Counter[str]) -> Self:
        """From each document's number of tokens, the size of the vocabulary, and each dropped word's total."""
        return cls(
            documents=len(document_sizes),
            empty_documents=int(np.sum(document_sizes == 0)),
            words_kept=n_words,
            words_dropped=len(dropped),
            tokens_kept=int(document_sizes.sum()),
            tokens_dropped=dropped.total(),
            commonest_dropped=tuple(dropped.most_common(_DROPPED_WORDS_LISTED)),
        )


class _Learnt(NamedTuple):
    counts: sparse.csr_matrix
    found: Tally
    unknown: Counter[str]  # the tokens that got no column


class Tokenizer(TransformerMixin, Settings, auto_wrap_output_keys=None):
    """Counts the words of texts or token lists, one row for every document. See docs/reference/tokenizing.md."""

    stop_words: str | Sequence[str] | None = "auto"
    """Words to leave out: a language's name, a list of languages, a list of words, or None. "auto" is English, and
    in each text those of its own language."""
    find_languages: bool | str = "auto"
    """Find the texts' languages, and read each text with its own language's word lists too. "auto" does so if
    `stop_words` is "auto"."""
    extra_stop_words: Sequence[str] = ()
    """Words to leave out besides `stop_words`, even negations."""
    keep_words: Sequence[str] = ()
    """Words that no stop list or frequency limit removes."""
    negations: str | Sequence[str] | None = "auto"
    """Words such as "not": languages, a list of words, or None. "auto" follows `stop_words`, or else is English."""
    non_answers: str | Sequence[str] | None = "auto"
    """Whole texts that have no words, such as "No comment": languages, a list of texts, or None. "auto" is English
    and the languages of `stop_words`."""
    bind_negations: bool = True
    """Read "not very good" as "not_good"."""
    min_df: int | float | str = "auto"
    """The fewest documents a word must be in, or a share of them. "auto" is 1, 2 from 100 documents, 3 from 1,000.
    In a corpus of several languages, 3 takes 1,000 for each besides English."""
    max_df: int | float = 1.0
    """The most documents a word may be in, or a share of them."""
    max_words: int | None = None
    """Keep only this many words, those in the most documents. None sets no limit."""
    bigrams: bool = False
    """Also count pairs of neighbouring words, such as "battery life"."""
    phrases: bool = False
    """Find the words that belong together, such as "cost of living", and count each such phrase as one word."""
    stem: str | None = None
    """A language, such as "english". A word's forms then count as one, which is shown as the commonest of them."""
    count_once: bool | str = "auto"
    """Count a word at most once per document. "auto" does so inside a model that predicts a number or two classes."""
    lowercase: bool = True
    """Put every word in lower case."""
    casing: str = "auto"
    """The lower case of I: "standard" (i), "turkish" (ı), or "mixed", which goes by a word's other letters. "auto"
    follows the languages of `stop_words` and `stem`."""
    unspaced_ngram: int = 2
    """How many characters make a token in scripts without spaces, such as Chinese, Japanese and Thai."""
    split: Callable[[str], Iterable[str]] | None = None
    """Your own function from a text to its words, in place of the built-in splitting."""
    rules_version: int = _RULES_VERSION
    """Which version of the rules reads the texts. A saved tokenizer keeps the version that it was fitted with."""

    languages_ = cast(tuple[Language, ...], ())
    """The `Language`s that fitting found. It is empty for English alone."""

    _kept_rules = cast(tuple[list[Any], list[Any], Analyzer] | None, None)
    """The settings and the fitted state that `tokens` last saw, and their analyzer."""

    def fit(self, documents: Any, y: Any = None) -> Self:
        self.fit_transform(documents)
        return self

    def fit_transform(self, documents: Any, y: Any = None) -> sparse.csr_matrix:
        return self._learn(documents, known=[], languages=()).counts

    def fit_with_unseen(self, documents: Any) -> tuple[sparse.csr_matrix, np.ndarray | None]:
        """`fit_transform`, and how many of each document's tokens got no column; None if a subclass counts them."""
        if type(self).fit_transform is not Tokenizer.fit_transform or type(self).transform is not Tokenizer.transform:
            return self.fit_transform(documents), None
        counts, found, unknown = self._learn(documents, known=[], languages=())
        return counts, found.by_document(unknown)

    def extend(self, documents: Any) -> tuple[sparse.csr_matrix, np.ndarray]:
        """Add the words that a fit on these documents would keep, after the known ones.

        Gives the counts, and for each document how many of its distinct words are still unknown.
        """
        check_is_fitted(self)
        analyzer = self.fitted_analyzer()
        counts, found, _ = self._learn(documents, self.vocabulary_.tolist(), self.languages_)
        known = set(self.vocabulary_)
        is_unknown = [token not in known and not analyzer.is_bigram(token) for token in found.tokens]
        return counts, found.counts.sign() @ np.array(is_unknown, int)

    def transform(self, documents: Any) -> sparse.csr_matrix:
        counts, _ = self.transform_with_unseen(documents)
        return counts

    def transform_with_unseen(self, documents: Any) -> tuple[sparse.csr_matrix, int]:
        """The counts, and how many tokens were skipped for being outside the vocabulary (stop words aside)."""
        check_is_fitted(self)
        analyzer = self.fitted_analyzer()
        found = by_stem(tally(documents, analyzer), analyzer, self.vocabulary_)
        counts, unknown = count_over(found, self.vocabulary_, analyzer, self.count_once)
        return counts, unknown.total()

    def count_unseen(self, documents: Any) -> int:
        _, n_unseen = self.transform_with_unseen(documents)
        return n_unseen

    def tokens(self, document: Any) -> list[str]:
        """The tokens that would be looked up in the vocabulary, before any stemming."""
        [reading] = self._kept_analyzer().analyze([as_document(document)])
        return reading.tokens

    def _kept_analyzer(self) -> Analyzer:
        """`fitted_analyzer`, which takes longer to build than a text does to read, kept until anything changes."""
        settings = [_as_comparable(getattr(self, setting.name)) for setting in fields(self)]
        fitted = [getattr(self, name, None) for name in ("vocabulary_", "stemmer_", "languages_")]
        kept = self._kept_rules
        if kept is None or kept[0] != settings or any(map(is_not, kept[1], fitted)):
            kept = (settings, fitted, self.fitted_analyzer())
            self._kept_rules = kept
        return kept[2]

    def ignored(self, document: Any) -> list[str]:
        """The distinct words of a document that don't count: its stop words, then its unseen words."""
        stopped, unseen = self._uncounted(document)
        return list(stopped + unseen)

    def unseen(self, document: Any) -> list[str]:
        """The distinct words of a document that would count if the vocabulary had them."""
        _, unseen = self._uncounted(document)
        return list(unseen)

    def _uncounted(self, document: Any) -> tuple[Counter[str], Counter[str]]:
        check_is_fitted(self)
        analyzer = self._kept_analyzer()
        found = by_stem(tally([as_document(document)], analyzer), analyzer, self.vocabulary_)
        _, unknown = count_over(found, self.vocabulary_, analyzer, self.count_once)
        return found.stopped, unknown

    def with_vocabulary(self, words: Iterable[str]) -> Self:
        """Takes these words as the columns, in this order, in place of fitting."""
        vocabulary = word_list("The vocabulary", words)
        if not vocabulary or len(set(vocabulary)) < len(vocabulary):
            raise InputError("The vocabulary must have at least one word, and no word twice.")
        self.vocabulary_ = np.array(vocabulary, dtype=object)
        self.__dict__.pop("summary_", None)
        return self

    @property
    def min_df_(self) -> int | float | str:
        """`min_df`, with "auto" settled."""
        return auto_min_df(self.summary_.documents, len(self.languages_)) if is_auto(self.min_df) else self.min_df

    def frozen_params(self) -> dict[str, Any]:
        """Every setting but `split`, ready for JSON, with word lists spelt out so that later releases read alike."""
        analyzer = self.analyzer()
        params = {name: _as_plain(value) for name, value in self.get_params(deep=False).items()}
        del params["split"]
        # In stop_words, a word such as "english" would be taken for the language.
        words = analyzer.stop_words - LANGUAGE_NAMES
        if words <= LANGUAGE_CODES:
            words = frozenset()
        params["stop_words"] = sorted(words)
        params["extra_stop_words"] = sorted(analyzer.dropped_negations | (analyzer.stop_words - words))
        params["keep_words"] = sorted(analyzer.keep_words)
        params["negations"] = sorted(analyzer.negations)
        params["non_answers"] = sorted(analyzer.non_answers)
        params["casing"] = analyzer.casing
        params["find_languages"] = self._finds_languages()
        return params

    def fitted_state(self) -> dict[str, Any]:
        """What fitting learnt, ready for JSON. With `frozen_params`, it is all that a saved tokenizer needs."""
        return {
            "vocabulary": self.vocabulary_.tolist() if hasattr(self, "vocabulary_") else None,
            "summary": asdict(self.summary_) if hasattr(self, "summary_") else None,
            "stemmer": getattr(self, "stemmer_", None),
            "languages": [language.as_plain() for language in self.languages_],
        }

    def with_fitted_state(self, state: Mapping[str, Any]) -> Self:
        """Takes back what `fitted_state` gave, in place of fitting."""
        if state["vocabulary"] is not None:
            self.with_vocabulary(state["vocabulary"])
        if state["summary"] is not None:
            dropped = tuple(map(tuple, state["summary"]["commonest_dropped"]))
            self.summary_ = replace(TokenizerSummary(**state["summary"]), commonest_dropped=dropped)
        if state["stemmer"] is not None:
            self.stemmer_: StemmerRecord | None = state["stemmer"]
        if state.get("languages"):
            self.languages_ = tuple(map(Language.from_plain, state["languages"]))
        return self

    def learn_languages(self, sample: Iterable[Document], known: Sequence[Language] = ()) -> None:
        """The first step of a fit: find the languages of a sample of the documents, besides those `known`."""
        found = find_languages(sample, known) if self._finds_languages() else ()
        self.languages_ = (*known, *map(self._as_set, found[len(known) :]))

    def _as_set(self, language: Language) -> Language:
        """The language without the kinds of list that the user has set. A saved tokenizer has English spelt out."""
        default = WordLists("english", "auto", "auto", self.rules_version)
        lists = self._word_lists()
        if set(lists.all_negations()) != set(default.all_negations()):
            language = replace(language, negations=frozenset())
        if not lists.all_non_answers():
            language = replace(language, non_answers=frozenset())
        return language

    def _finds_languages(self) -> bool:
        if is_auto(self.find_languages):
            return is_auto(self.stop_words) and self.rules_version > 1
        return bool(self.find_languages)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_kept_rules"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrations.tokenizer_attributes(state))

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
        self._check_settings()
        lists = self._word_lists()
        casing = lists.casing(self.stem) if is_auto(self.casing) else self.casing
        fold = FOLDS[casing]
        extra = frozenset(map(fold, word_list("extra_stop_words", self.extra_stop_words)))
        kept = frozenset(map(fold, word_list("keep_words", self.keep_words)))
        negations = frozenset(map(fold, lists.all_negations()))
        answers = {as_answer(fold(" ".join(answer.split()))) for answer in lists.all_non_answers()}
        answers.update(*(language.non_answers for language in self.languages_))
        return Analyzer(
            stop_words=extra.union(map(fold, lists.all_stop_words())),
            keep_words=kept,
            negations=negations,
            dropped_negations=frozenset(word for word in extra - kept if word in negations or word.endswith("n't")),
            non_answers=frozenset(answer for answer in answers if answer and kept.isdisjoint(answer.split())),
            bind_negations=self.bind_negations,
            bigrams=self.bigrams,
            lowercase=self.lowercase,
            casing=casing,
            unspaced_ngram=self.unspaced_ngram,
            split=self.split,
            stem=self.stem,
            version=self.rules_version,
            languages=self.languages_,
        )

    def fitted_analyzer(self) -> Analyzer:
        """`analyzer`, with the phrases that fitting found. It refuses a stemmer that differs from the fit's."""
        record = getattr(self, "stemmer_", None)
        analyzer = self.analyzer()
        if self.stem is not None and record is not None:
            require_same_stemmer(self.stem, record)
        return replace(analyzer, phrases=self._phrases_among(getattr(self, "vocabulary_", ()), analyzer))

    def _word_lists(self) -> WordLists:
        stop_words = "english" if is_auto(self.stop_words) else self.stop_words
        return WordLists(stop_words, self.negations, self.non_answers, self.rules_version)

    def _check_settings(self) -> None:
        for name in ("bind_negations", "bigrams", "phrases", "lowercase"):
            require_switch(name, getattr(self, name))
        for name in ("count_once", "find_languages"):
            require_switch(name, getattr(self, name), or_auto=True)
        require_whole("unspaced_ngram", self.unspaced_ngram, 1, 8)
        require_whole("rules_version", self.rules_version, 1, _RULES_VERSION)
        require_choice("casing", self.casing, ["auto", *FOLDS])
        if self.bigrams and self.phrases:
            raise InputError(
                "bigrams counts every pair of words, and phrases only those that belong together. Set one."
            )
        if self.stem is not None:
            require_choice("stem", self.stem, algorithms())
        if self.split is not None and not callable(self.split):
            raise InputError(f"split must be a function from a text to its words, not {self.split!r}.")

    def _learn(self, documents: Any, known: list[str], languages: Sequence[Language]) -> _Learnt:
        """Set the vocabulary to the `known` words and then the documents' own."""
        self._check_settings()
        if self.phrases and isinstance(documents, Iterator):
            documents = list(documents)  # they are read more than once
        documents, sample = with_sample(documents) if self._finds_languages() else (documents, [])
        self.learn_languages(sample, languages)
        analyzer = self.analyzer()
        known_phrases = self._phrases_among(known, analyzer)
        new_phrases = _new_phrases(documents, analyzer, known) if self.phrases else set()
        while True:
            forms = tally(documents, replace(analyzer, phrases=known_phrases | new_phrases))
            found = by_stem(forms, analyzer, known)
            vocabulary = self._add_words(known, found, analyzer)
            outside_limits = new_phrases & self._phrases_among(set(found.tokens).difference(vocabulary), analyzer)
            if not outside_limits:
                break
            new_phrases -= outside_limits  # their words then count singly
        if not self._finds_languages():
            warn_of_another_language(found, self._word_lists().languages("stop_words"))
        self.stemmer_ = self._record_stemmer([*forms.tokens, *known], vocabulary, analyzer)
        counts, unknown = count_over(found, vocabulary, analyzer, self.count_once)
        self.vocabulary_ = np.array(vocabulary, dtype=object)
        self.summary_ = TokenizerSummary.of(np.ravel(counts.sum(axis=1)), len(vocabulary), found.stopped + unknown)
        return _Learnt(counts, found, unknown)

    def _add_words(self, known: list[str], found: Tally, analyzer: Analyzer) -> list[str]:
        frequencies = document_frequencies(found)
        n_documents = found.counts.shape[0]
        try:
            chosen = choose_vocabulary(frequencies, n_documents, analyzer, self.min_df, self.max_df, self.max_words)
        except InputError:
            if not known:
                raise
            chosen = []  # an update needn't bring any word
        return list(dict.fromkeys([*known, *chosen]))

    def _phrases_among(self, words: Iterable[str], analyzer: Analyzer) -> frozenset[str]:
        if not self.phrases:
            return frozenset()
        stem = analyzer.stemmer()
        return frozenset(stem(word) for word in words if " " in word)

    def _record_stemmer(self, forms: list[str], vocabulary: list[str], analyzer: Analyzer) -> StemmerRecord | None:
        """Only forms of the vocabulary's words are recorded, so that a saved model holds no word that it dropped."""
        if self.stem is None:
            return None
        stem = analyzer.stemmer()
        counted = set(map(stem, vocabulary))
        words = [word for form in forms if stem(form) in counted for word in form.replace("_", " ").split()]
        return record_stemmer(self.stem, words)


def _new_phrases(documents: Any, analyzer: Analyzer, known: list[str]) -> set[str]:
    """Known words stay apart, or their new counts wouldn't compare with their old ones."""
    known_stems = set(map(analyzer.stemmer(), known))
    found = collocations(documents, analyzer)
    return {phrase for phrase, stems in found.items() if not known_stems.issuperset(stems)}


def _as_comparable(setting: Any) -> Any:
    """A list of words is copied, since its owner may change it."""
    words = as_strings(setting)
    return setting if words is None else words


def _as_plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
