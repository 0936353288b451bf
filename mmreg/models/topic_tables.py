"""A fitted topic model's answers to an analyst's questions, as tables with the largest topic first."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import entr

from mmreg.errors import InputError
from mmreg.evaluation.matching import match_topics
from mmreg.evaluation.shares import shares_by_group
from mmreg.models.fitted_topics import FittedTopics
from mmreg.settings import require_whole


class AmbiguousWords(NamedTuple):
    """Two tables of word, count, entropy (bits), and the topic, name and share of the word's largest topic."""

    most: pd.DataFrame
    least: pd.DataFrame


class TopicTables(FittedTopics):
    def topic_table(self, n_words: int = 10) -> pd.DataFrame:
        """A row for each topic: its number, name, size and words, and where they apply, its stability and effect."""
        table = self._identities().assign(
            top_words=[", ".join(words) for words in self.top_words(n_words)],
            distinctive_words=[", ".join(words) for words in self.distinctive_words(n_words)],
        )
        if len(self.chains_) > 1:
            table["stability"] = self.stability_
        if hasattr(self, "topic_effects"):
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

    def compare_topics(self, other: "TopicTables", n_words: int = 10) -> pd.DataFrame:
        """Match topics one-to-one with another model's, on the words that both know.

        A row has a topic, its match, their similarity from 0 to 1, and the top words that the match lost and gained.
        The surplus topics of the larger model have rows with no match.
        """
        if not isinstance(other, TopicTables):
            raise InputError(f"Topics can be compared with another fitted topic model's, not with {other!r:.60}.")
        my_words, their_words = self.top_words(n_words), other.top_words(n_words)
        shared, here, there = np.intersect1d(self.vocabulary_, other.vocabulary_, return_indices=True)
        if len(shared) == 0:
            raise InputError("The two models have no word in common. Give one fitted on counts its vocabulary.")
        mine, theirs = self.components_[:, here], other.components_[:, there]
        if len(mine) <= len(theirs):
            topics, (matches, similarity) = np.arange(len(mine)), match_topics(mine, theirs)
        else:
            matches, (topics, similarity) = np.arange(len(theirs)), match_topics(theirs, mine)
        pairs = pd.DataFrame({"topic": topics, "other_topic": matches, "similarity": similarity}).assign(
            words_lost=[_only_in(my_words[a], their_words[b]) for a, b in zip(topics, matches, strict=True)],
            words_gained=[_only_in(their_words[b], my_words[a]) for a, b in zip(topics, matches, strict=True)],
        )
        left, right = self._identities(), other._identities().add_prefix("other_")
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


def _only_in(words: list[str], others: list[str]) -> str:
    return ", ".join(word for word in words if word not in others)
