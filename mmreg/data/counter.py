"""Counts new documents over a fitted vocabulary, with all that depends on the vocabulary worked out beforehand."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from mmreg.data.analyzer import DocumentReader
from mmreg.data.tally import each_document, tally
from mmreg.data.tokenizer import Tokenizer
from mmreg.data.vocabulary import by_stem, count_over
from mmreg.settings import is_auto

_FEW = 32  # documents. More are counted faster all at once, since the set-up then pays


class WordCounter:
    """Gives what `tokenizer.transform` does. It keeps nothing of the documents, and any thread may call it."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._analyzer = tokenizer.fitted_analyzer()
        self._column_of = {word: column for column, word in enumerate(tokenizer.vocabulary_)}
        stem = self._analyzer.stemmer()
        self._word_of_stem = {stem(word): word for word in tokenizer.vocabulary_} if self._analyzer.stem else {}
        self._counts_once = bool(tokenizer.count_once) and not is_auto(tokenizer.count_once)

    def count(self, documents: Any) -> sparse.csr_array:
        """Documents × words, in int32, with each row's words in order."""
        counts, _ = self.count_with_unseen(documents)
        return counts

    def count_with_unseen(self, documents: Any) -> tuple[sparse.csr_array, np.ndarray]:
        """The counts, and how many of each document's tokens are outside the vocabulary, stop words aside."""
        if type(self._tokenizer).transform is not Tokenizer.transform:
            own = sparse.csr_array(self._tokenizer.transform(documents))
            return own, np.zeros(own.shape[0], int)
        if not hasattr(documents, "__len__") or len(documents) > _FEW:
            return self._count_many(documents)
        reader = DocumentReader(self._analyzer)
        stem = self._analyzer.stemmer()
        columns: list[int] = []
        counts: list[int] = []
        starts = [0]
        n_unseen = []
        for document in each_document(documents):
            tokens = reader.read(document).tokens
            places = [self._column(token, stem) for token in tokens]
            unseen = [token for token, place in zip(tokens, places, strict=True) if place is None]
            n_unseen.append(sum(not self._analyzer.is_bigram(token) for token in unseen))
            found = Counter(places)
            known = sorted(column for column in found if column is not None)
            columns += known
            counts += [1 if self._counts_once else found[column] for column in known]
            starts.append(len(columns))
        entries = tuple(np.array(each, np.int32) for each in (counts, columns, starts))
        return sparse.csr_array(entries, shape=(len(starts) - 1, len(self._column_of))), np.array(n_unseen, int)

    def _count_many(self, documents: Any) -> tuple[sparse.csr_array, np.ndarray]:
        vocabulary = self._tokenizer.vocabulary_
        found = by_stem(tally(documents, self._analyzer), self._analyzer, vocabulary)
        counts, unknown = count_over(found, vocabulary, self._analyzer, self._tokenizer.count_once)
        return sparse.csr_array(counts), found.by_document(unknown)

    def _column(self, token: str, stem: Callable[[str], str]) -> int | None:
        """As in `by_stem` and `count_over`, a token counts as its known form, or else as its negation."""
        word = self._word_of_stem.get(stem(token), token)
        return self._column_of.get(word if word in self._column_of else self._analyzer.negation_of(word))
