"""The words that the page's script shows for each topic, and those that a reader can look up."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mmreg.app.report.sample import as_pairs
from mmreg.evaluation import topics
from mmreg.topics.model import TopicModel

_LISTED = 30
_MARKED = 60
_LEAST_SHARE = 0.03
_AT_ONCE = 5000
_LEAST_SHARE_TO_MARK = 0.25


class Words:
    def __init__(self, model: TopicModel, least_count: float) -> None:
        """Words that occur less than `least_count` times can't be looked up."""
        self._model = model
        self._counts = model.best_chain_.counts["word"]
        self._totals = self._counts.sum(axis=1, dtype=float)
        self.chances = np.ascontiguousarray(model.components_)
        self._probable = topics.top_words(self.chances, _LISTED)
        self._distinctive = topics.distinctive_words(self.chances, model.topic_sizes_, _MARKED)
        self._searchable = np.argsort(-self._totals, kind="stable")[: np.sum(self._totals >= least_count - 0.5)]

    def marked(self, topic: int) -> list[str]:
        """The topic's ten most distinctive words, and those of the next of which it has a good share."""
        words = self._distinctive[topic]
        least = np.where(np.arange(len(words)) < 10, 0, _LEAST_SHARE_TO_MARK * self._totals[words])
        return self._model.vocabulary_[words[self._counts[words, topic] >= np.maximum(least, 0.5)]].tolist()

    def of_topic(self, topic: int) -> dict[str, Any]:
        def rows(words: np.ndarray) -> list[list[Any]]:
            words = words[(self._counts[words, topic] >= 0.5) | (np.arange(len(words)) < 10)]
            shares = (100 * self._counts[words, topic] / np.maximum(self._totals[words], 1e-9)).round().astype(int)
            columns = self._model.vocabulary_[words], (100 * self.chances[topic, words]).round(3), shares
            return list(map(list, zip(*(column.tolist() for column in columns), strict=True)))

        lists = {"probable": self._probable[topic], "distinctive": self._distinctive[topic, :_LISTED]}
        return {name: rows(words) for name, words in lists.items()} | {"marked": self.marked(topic)}

    def records(self, texts: Iterable[str]) -> Iterator[list[Any]]:
        """[word, count, shares, *its other forms in the texts] for each word, the commonest first."""
        forms = self._other_forms(texts)
        for start in range(0, len(self._searchable), _AT_ONCE):
            part = self._searchable[start : start + _AT_ONCE]
            shares = self._counts[part] / self._totals[part, None]
            counts = self._totals[part].round().astype(int)
            columns = self._model.vocabulary_[part], counts.tolist(), as_pairs(shares, shares >= _LEAST_SHARE)
            for word, count, pairs in zip(*columns, strict=True):
                yield [word, count, pairs, *forms.get(word, ())]

    def _other_forms(self, texts: Iterable[str]) -> dict[str, list[str]]:
        """If the tokenizer stems, the spellings that it counts as each word."""
        forms: dict[str, list[str]] = {}
        if getattr(tokenizer := self._model.tokenizer_, "stem", None) and tokenizer is not None:
            stem = tokenizer.analyzer().stemmer()
            by_stem = {stem(word): word for word in self._model.vocabulary_}
            for form in sorted({form for text in texts for form in re.findall(r"\w+", text.lower())}):
                if (word := by_stem.get(stem(form), form)) != form:
                    forms.setdefault(word, []).append(form)
        return forms
