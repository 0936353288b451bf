"""A fitted topic model's topics: their words, sizes, names and stability, and tables of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import entr

from mmreg.errors import InputError
from mmreg.estimator.model import Model
from mmreg.evaluation import matching, topics
from mmreg.evaluation.shares import shares_by_group
from mmreg.settings import require_whole

_names_by_model: WeakKeyDictionary[Model, tuple[Any, Any, list[str]]] = WeakKeyDictionary()
"""Kept outside the models, so that asking for names doesn't change one."""


class AmbiguousWords(NamedTuple):
    """Two tables of word, count, entropy (bits), and the topic, name and share of the word's largest topic."""

    most: pd.DataFrame
    least: pd.DataFrame


class FittedTopics(Model):
    """Every array and list keeps the chain's order of topics. A topic's number is its position in them."""

    @property
    def components_(self) -> np.ndarray:
        """K × V, the topics' distributions over words."""
        return self.best_chain_.emissions("word")

    @property
    def doc_topics_(self) -> np.ndarray:
        """The training documents' proportions, as sampled. A supervised model's have seen the targets."""
        return self.best_chain_.proportions("doc")

    @property
    def alpha_(self) -> np.ndarray:
        """The prior on a document's topics: K numbers, or documents × K if each has its own."""
        return self.best_chain_.priors["doc"]

    @property
    def gamma_(self) -> float:
        """The prior on a topic's words, or its mean if it differs by word. It leaves out what an update adds."""
        prior = self.best_chain_.priors["word"]
        return getattr(self, "flat_gamma_", float(prior[0] if prior.ndim == 1 else prior.mean()))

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
        return matching.stability(
            [reference, *(chain.emissions("word") for chain in self.chains_[1:])], sizes=self.topic_sizes_
        )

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
        defaults = [getattr(self, "kept_names_", {}).get(k, name) for k, name in enumerate(self.names_by_words())]
        for regularizer in reversed(self.fitted_regularizers().values()):
            named = regularizer.component_names()[: len(defaults)]
            defaults[: len(named)] = named
        names: dict[str, None] = {}
        for k, name in enumerate(defaults):
            while name in names:
                name = f"{name} (topic {k})"
            names[name] = None
        given = getattr(self, "given_names_", {})
        return [given.get(k, name) for k, name in enumerate(names)]

    def names_by_words(self) -> list[str]:
        """Each topic's three most distinctive words. They are worked out once for a fit."""
        chain, vocabulary, names = _names_by_model.get(self, (None, None, []))
        if chain is not self.best_chain_ or vocabulary is not self.vocabulary_:
            names = topics.default_names(self.components_, self.topic_sizes_, self.vocabulary_)
            _names_by_model[self] = self.best_chain_, self.vocabulary_, names
        return list(names)

    def rename_topics(self, names: Mapping[Any, str]) -> Self:
        """Rename topics, each picked by its present name or its number. The names last until the next fit."""
        present = self.topic_names_
        if not isinstance(names, Mapping):
            raise InputError(f'names must be a dict such as {{0: "delivery"}}, not {names!r:.60}.')
        given = {topic_number(topic, present): name for topic, name in names.items()}
        if len(given) < len(names):
            raise InputError("A topic is renamed twice, once by its name and once by its number.")
        for name in given.values():
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"A topic's name must be text that isn't blank, not {name!r}.")
        uses = Counter(given.get(k, name) for k, name in enumerate(present))
        if repeated := [name for name in given.values() if uses[name] > 1]:
            raise InputError(f"Two topics would be named {repeated[0]!r}. Each needs a name of its own.")
        self.given_names_: dict[int, str] = getattr(self, "given_names_", {}) | given
        return self

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """The topics' names, which are those of `transform`'s columns."""
        return np.array(self.topic_names_, object)

    def topic_table(self, n_words: int = 10) -> pd.DataFrame:
        """A row for each topic: its number, name, size and words, and where they apply, its stability and effect."""
        table = self._identities().assign(
            top_words=[", ".join(words) for words in self.top_words(n_words)],
            distinctive_words=[", ".join(words) for words in self.distinctive_words(n_words)],
        )
        if len(self.chains_) > 1:
            table["stability"] = self.stability_
        if "topic_effects" in self.offers():
            table = table.merge(self.topic_effects().drop(columns="name"), on="topic", how="left")
        return table.take(self.topic_order_).reset_index(drop=True)

    def topic_shares(self, column: Any, level: float = 0.95) -> pd.DataFrame:
        """Each topic's mean share by a column with a value for each training document, with intervals and tests.

        Documents with no value or no words are left out. The columns are `shares_by_group`'s, and `name`.
        """
        has_words = self.best_chain_.counts["doc"].sum(axis=1) > 0
        if not pd.api.types.is_list_like(column) or getattr(column, "ndim", 1) != 1:
            raise InputError(f'Pass a column of values, as in frame["product"], not {column!r:.60}.')
        if len(groups := pd.Series(column)) != len(has_words):
            raise InputError(f"The column has {len(groups):,} values for {len(has_words):,} training documents.")
        order = self.topic_order_
        table = shares_by_group(self.doc_topics_[has_words][:, order], groups[has_words], level)
        table["topic"] = order[table["topic"]]
        table.insert(2, "name", self.get_feature_names_out()[table["topic"]])
        return table

    def ambiguous_words(self, n_words: int = 10, min_count: int = 20) -> AmbiguousWords:
        """The words spread over the most topics and over the fewest, among those seen `min_count` times or more.

        A rare word can't be spread widely, whatever it means. If too few are that common, the commonest stand in.
        """
        require_whole("n_words", n_words, 1)
        require_whole("min_count", min_count, 1)
        counts = self.best_chain_.counts["word"].astype(float)
        totals = counts.sum(axis=1).round().astype(np.int64)
        n_common = min(max(np.sum(totals >= min_count), 2 * n_words), np.count_nonzero(totals))
        words = np.argsort(-totals, kind="stable")[:n_common]
        shares = counts[words] / counts[words].sum(axis=1, keepdims=True)
        table = pd.DataFrame({"word": self.vocabulary_[words], "count": totals[words]}).assign(
            entropy=entr(shares).sum(axis=1) / np.log(2),
            topic=shares.argmax(axis=1),
            name=self.get_feature_names_out()[shares.argmax(axis=1)],
            share=shares.max(axis=1),
        )
        most, least = (table.sort_values("entropy", ascending=up, kind="stable") for up in (False, True))
        return AmbiguousWords(most[:n_words].reset_index(drop=True), least[:n_words].reset_index(drop=True))

    def compare_topics(self, other: "FittedTopics", n_words: int = 10) -> pd.DataFrame:
        """Match topics one-to-one with another model's, on the words that both know.

        A row has a topic, its match, their similarity from 0 to 1, and the top words that the match lost and gained.
        The surplus topics of the larger model have rows with no match.
        """
        if not isinstance(other, FittedTopics):
            raise InputError(f"Topics can be compared with another fitted topic model's, not with {other!r:.60}.")
        my_words = self.top_words(n_words)
        their_words = other.top_words(n_words)
        shared, here, there = np.intersect1d(self.vocabulary_, other.vocabulary_, return_indices=True)
        if len(shared) == 0:
            raise InputError("The two models have no word in common. Give one fitted on counts its vocabulary.")
        mine = self.components_[:, here]
        theirs = other.components_[:, there]
        if len(mine) <= len(theirs):
            topics = np.arange(len(mine))
            (matches, similarity) = matching.match_topics(mine, theirs)
        else:
            matches = np.arange(len(theirs))
            (topics, similarity) = matching.match_topics(theirs, mine)
        pairs = pd.DataFrame({"topic": topics, "other_topic": matches, "similarity": similarity}).assign(
            words_lost=[_only_in(my_words[a], their_words[b]) for a, b in zip(topics, matches, strict=True)],
            words_gained=[_only_in(their_words[b], my_words[a]) for a, b in zip(topics, matches, strict=True)],
        )
        left = self._identities()
        right = other._identities().add_prefix("other_")
        table = left.merge(pairs, how="left").merge(right, how="outer")
        table = table.sort_values(["size", "topic", "other_size"], ascending=[False, True, False], ignore_index=True)
        return table.astype({"topic": "Int64", "other_topic": "Int64"})[[*left, *right, *pairs.columns[2:]]]

    def pyldavis_data(self) -> dict[str, Any]:
        """For `pyLDAvis.prepare(**model.pyldavis_data())`. Its topics keep their numbers."""
        counts = self.best_chain_.counts
        return {
            "topic_term_dists": self.components_,
            "doc_topic_dists": self.doc_topics_,
            "doc_lengths": counts["doc"].sum(axis=1, dtype=float).round(),
            "vocab": self.vocabulary_.tolist(),
            "term_frequency": counts["word"].sum(axis=1, dtype=float).round(),
            "sort_topics": False,
            "start_index": 0,
        }

    def _identities(self) -> pd.DataFrame:
        names = self.topic_names_
        return pd.DataFrame({"topic": range(len(names)), "name": names, "size": self.topic_sizes_})


def topic_number(topic: Any, names: list[str]) -> int:
    if isinstance(topic, str) and topic in names:
        return names.index(topic)
    if isinstance(topic, str) and topic.isdecimal():  # as JSON and the command line give keys
        topic = int(topic)
    if isinstance(topic, Integral) and 0 <= int(topic) < len(names):
        return int(topic)
    raise InputError(f"There is no topic {topic!r}. Give a number from 0 to {len(names) - 1}, or one of: {names}.")


def _only_in(words: list[str], others: list[str]) -> str:
    return ", ".join(word for word in words if word not in others)
