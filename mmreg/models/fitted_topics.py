"""A fitted topic model's topics: their words, sizes, names and stability."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np

from mmreg.errors import InputError
from mmreg.evaluation import matching, topics
from mmreg.models.base import Model
from mmreg.models.results import Estimate
from mmreg.settings import require_whole


class FittedTopics(Model):
    """Every array and list keeps the chain's order of topics. A topic's number is its position in them."""

    @property
    def components_(self) -> np.ndarray:
        """K × V, the topics' distributions over words."""
        return components_of(self.best_chain_)

    @property
    def doc_topics_(self) -> np.ndarray:
        """The training documents' proportions, as sampled. A supervised model's have seen the targets."""
        return self.best_chain_.proportions("doc")

    @property
    def alpha_(self) -> np.ndarray:
        return self.best_chain_.priors["doc"]

    @property
    def gamma_(self) -> float:
        return float(self.best_chain_.priors["word"][0])

    @property
    def topic_sizes_(self) -> np.ndarray:
        """Each topic's share of the training tokens."""
        totals = self.best_chain_.counts["word"].sum(axis=0, dtype=float)
        return totals / totals.sum()

    @property
    def topic_order_(self) -> np.ndarray:
        """The topics' numbers as tables show them, largest first."""
        return np.argsort(-self.topic_sizes_, kind="stable")

    @property
    def stability_(self) -> np.ndarray:
        """From 0 to 1, how closely each topic recurs in the other chains. A copy or an empty topic has 0."""
        reference = self.components_
        if len(self.chains_) < 2:
            raise AttributeError("stability_ compares chains. Fit with n_chains=2 or more.")
        return matching.stability([reference, *map(components_of, self.chains_[1:])], sizes=self.topic_sizes_)

    def top_words(self, n_words: int = 10) -> list[list[str]]:
        """Each topic's most probable words."""
        require_whole("n_words", n_words, 1)
        return self._words(topics.top_words(self.components_, n_words))

    def distinctive_words(self, n_words: int = 10) -> list[list[str]]:
        """The words that are both frequent in each topic and rare in the others."""
        require_whole("n_words", n_words, 1)
        return self._words(topics.distinctive_words(self.components_, self.topic_sizes_, n_words))

    def _words(self, rows: np.ndarray) -> list[list[str]]:
        return self.vocabulary_[rows].tolist()

    @property
    def topic_names_(self) -> list[str]:
        """The name you gave a topic, or else a regularizer's name for it, or else its most distinctive words."""
        defaults = topics.default_names(self.components_, self.topic_sizes_, self.vocabulary_)
        for regularizer in reversed(self.regularizers):
            named = regularizer.component_names()[: len(defaults)]
            defaults[: len(named)] = named
        names: list[str] = []
        for k, name in enumerate(defaults):
            names.append(f"{name} (topic {k})" if name in names else name)
        given = getattr(self, "given_names_", {})
        return [given.get(k, name) for k, name in enumerate(names)]

    def rename_topics(self, names: Mapping[Any, str]) -> Self:
        """Rename topics, each picked by its present name or its number. The names last until the next fit."""
        present = self.topic_names_
        if not isinstance(names, Mapping):
            raise InputError(f'names must be a dict such as {{0: "delivery"}}, not {names!r:.60}.')
        given = {_topic_number(topic, present): name for topic, name in names.items()}
        if len(given) < len(names):
            raise InputError("A topic is renamed twice, once by its name and once by its number.")
        for name in given.values():
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"A topic's name must be text that isn't blank, not {name!r}.")
        renamed = [given.get(k, name) for k, name in enumerate(present)]
        if repeated := [name for name in given.values() if renamed.count(name) > 1]:
            raise InputError(f"Two topics would be named {repeated[0]!r}. Each needs a name of its own.")
        self.given_names_: dict[int, str] = getattr(self, "given_names_", {}) | given
        return self

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """The topics' names, which are those of `transform`'s columns."""
        return np.array(self.topic_names_, object)

    def _keep_vocabulary(self, words: Any) -> None:
        self.vocabulary_ = np.array([str(word) for word in words], object)


def components_of(chain: Estimate) -> np.ndarray:
    smoothed = (chain.counts["word"] + chain.priors["word"]).T
    return smoothed / smoothed.sum(axis=1, keepdims=True)


def _topic_number(topic: Any, names: list[str]) -> int:
    if topic in names:
        return names.index(topic)
    if isinstance(topic, str) and topic.isdecimal():  # as JSON and the command line give keys
        topic = int(topic)
    if isinstance(topic, Integral) and 0 <= int(topic) < len(names):
        return int(topic)
    raise InputError(f"There is no topic {topic!r}. Give a number from 0 to {len(names) - 1}, or one of: {names}.")
