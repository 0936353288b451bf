"""The words that the page's script shows for each topic, and those that a reader can look up."""

import re
from collections.abc import Iterable, Iterator, Set
from typing import Any

import numpy as np

from mmreg.app.report.sample import as_pairs
from mmreg.data.tokenizer import Tokenizer
from mmreg.evaluation import topics
from mmreg.topics.group_words import bare_negations, listed_chances
from mmreg.topics.model import TopicModel

_LISTED = 30
_MARKED = 60
_ALWAYS_SHOWN = 10
_LEAST_SHARE = 0.03  # at which a word is listed under a topic
_AT_ONCE = 5000  # words
_ROUNDING = 0.5  # counts are means over sweeps, so half a token is one
_LEAST_SHARE_TO_MARK = 0.25


class Words:
    def __init__(self, model: TopicModel, withheld: Set[str]) -> None:
        self._model = model
        self._counts = model.best_chain_.counts["word"]
        self._totals = self._counts.sum(axis=1, dtype=float)
        self.chances = np.ascontiguousarray(model.components_)
        listed = np.ascontiguousarray(listed_chances(model))
        self._probable = topics.top_words(listed, _LISTED)
        self._distinctive = topics.distinctive_words(listed, model.topic_sizes_, _MARKED)
        self._may_show = np.array([word not in withheld for word in model.vocabulary_]) & ~bare_negations(model)
        commonest = np.argsort(-self._totals, kind="stable")
        self._searchable = commonest[(self._may_show & (self._totals >= _ROUNDING))[commonest]]

    def marked(self, topic: int) -> list[str]:
        """The topic's ten most distinctive words, and those of the next of which it has a good share."""
        words = self._distinctive[topic]
        least = np.maximum(_LEAST_SHARE_TO_MARK * self._totals[words], _ROUNDING)
        least[:_ALWAYS_SHOWN] = _ROUNDING
        is_marked = (self._counts[words, topic] >= least) & self._may_show[words]
        return self._model.vocabulary_[words[is_marked]].tolist()

    def of_topic(self, topic: int) -> dict[str, Any]:
        return {
            "probable": self._rows(topic, self._probable[topic]),
            "distinctive": self._rows(topic, self._distinctive[topic, :_LISTED]),
            "marked": self.marked(topic),
        }

    def _rows(self, topic: int, words: np.ndarray) -> list[tuple[Any, ...]]:
        """[word, percent of the topic, percent of the word's uses] for the first words, and others in the topic."""
        is_shown = self._counts[words, topic] >= _ROUNDING
        is_shown[:_ALWAYS_SHOWN] = True
        words = words[is_shown & self._may_show[words]]
        of_topic = (100 * self.chances[topic, words]).round(3)
        of_uses = (100 * self._counts[words, topic] / np.maximum(self._totals[words], 1e-9)).round().astype(int)
        return list(zip(self._model.vocabulary_[words].tolist(), of_topic.tolist(), of_uses.tolist(), strict=True))

    def negation(self) -> dict[str, list[str]]:
        """The words by which the script reads "not very soft" as the tokenizer does."""
        rules = (self._model.tokenizer_ or Tokenizer()).analyzer()
        by_language = rules.by_language or [rules]
        return {
            "negations": sorted({"not"}.union(*(each.negations for each in by_language))),
            "skippedByNegations": sorted(set().union(*(each.skipped_by_negations() for each in by_language))),
        }

    def records(self, texts: Iterable[str]) -> Iterator[list[Any]]:
        """[word, count, shares, *its other forms in the texts] for each word, the commonest first."""
        forms = self._other_forms(texts)
        for start in range(0, len(self._searchable), _AT_ONCE):
            part = self._searchable[start : start + _AT_ONCE]
            shares = self._counts[part] / self._totals[part, None]
            counts = self._totals[part].round().astype(int)
            pairs_by_word = as_pairs(shares, shares >= _LEAST_SHARE)
            for word, count, pairs in zip(self._model.vocabulary_[part], counts.tolist(), pairs_by_word, strict=True):
                yield [word, count, pairs, *forms.get(word, ())]

    def _other_forms(self, texts: Iterable[str]) -> dict[str, list[str]]:
        """If the tokenizer stems, the spellings that it counts as each word."""
        tokenizer = self._model.tokenizer_
        if tokenizer is None or not tokenizer.stem:
            return {}
        stem = tokenizer.analyzer().stemmer()
        by_stem = {stem(word): word for word in self._model.vocabulary_}
        forms: dict[str, list[str]] = {}
        for form in sorted({form for text in texts for form in re.findall(r"\w+", text.lower())}):
            word = by_stem.get(stem(form), form)
            if word != form:
                forms.setdefault(word, []).append(form)
        return forms
