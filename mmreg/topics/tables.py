"""Tables that describe a fitted model's topics."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import entr

from mmreg.errors import InputError
from mmreg.evaluation import matching
from mmreg.settings import require_whole

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel


class AmbiguousWords(NamedTuple):
    """Two tables of word, count, entropy (bits), and the topic, name and share of the word's largest topic."""

    most: pd.DataFrame
    least: pd.DataFrame


def identities(model: "TopicModel") -> pd.DataFrame:
    """Each topic's number, name and size."""
    names = model.topic_names_
    return pd.DataFrame({"topic": range(len(names)), "name": names, "size": model.topic_sizes_})


def largest_first(model: "TopicModel", table: pd.DataFrame) -> pd.DataFrame:
    """A table with a row for each topic, in the order in which topics are shown."""
    return table.take(model.topic_order_).reset_index(drop=True)


def topic_table(model: "TopicModel", n_words: int) -> pd.DataFrame:
    table = identities(model)
    assignment = model.assignment()
    table["documents"] = assignment.counts(len(table))
    table["document_share"] = table["documents"] / len(assignment.topics)
    table["top_words"] = [", ".join(words) for words in model.top_words(n_words)]
    table["distinctive_words"] = [", ".join(words) for words in model.distinctive_words(n_words)]
    if len(model.chains_) > 1:
        table["stability"] = model.stability_
    elif model.lineage_.earlier_stability:
        table["stability"] = model.lineage_.earlier_stability
    if "topic_effects" in model.offers():
        table = table.merge(model.topic_effects().drop(columns="name"), on="topic", how="left")
    return largest_first(model, table)


def ambiguous_words(model: "TopicModel", n_words: int, min_count: int) -> AmbiguousWords:
    require_whole("n_words", n_words, 1)
    require_whole("min_count", min_count, 1)
    counts = model.best_chain_.counts["word"].astype(float)
    totals = counts.sum(axis=1).round().astype(np.int64)
    n_common = max(np.sum(totals >= min_count), 2 * n_words)
    words = np.argsort(-totals, kind="stable")[: min(n_common, np.count_nonzero(totals))]
    shares = counts[words] / counts[words].sum(axis=1, keepdims=True)
    largest = shares.argmax(axis=1)
    table = pd.DataFrame({"word": model.vocabulary_[words], "count": totals[words]}).assign(
        entropy=entr(shares).sum(axis=1) / np.log(2),
        topic=largest,
        name=model.get_feature_names_out()[largest],
        share=shares.max(axis=1),
    )
    most = table.sort_values("entropy", ascending=False, kind="stable", ignore_index=True)
    least = table.sort_values("entropy", kind="stable", ignore_index=True)
    return AmbiguousWords(most[:n_words], least[:n_words])


def compare_topics(model: "TopicModel", other: "TopicModel", n_words: int) -> pd.DataFrame:
    my_words = model.top_words(n_words)
    their_words = other.top_words(n_words)
    pairs = _matched_topics(model, other)
    matched_words = [(my_words[a], their_words[b]) for a, b in zip(pairs["topic"], pairs["other_topic"], strict=True)]
    pairs["words_lost"] = [_only_in(mine, theirs) for mine, theirs in matched_words]
    pairs["words_gained"] = [_only_in(theirs, mine) for mine, theirs in matched_words]
    left = identities(model)
    right = identities(other).add_prefix("other_")
    table = left.merge(pairs, how="left").merge(right, how="outer")
    table = table.sort_values(["size", "topic", "other_size"], ascending=[False, True, False], ignore_index=True)
    table = table.astype({"topic": "Int64", "other_topic": "Int64"})
    return table[[*left, *right, "similarity", "words_lost", "words_gained"]]


def _matched_topics(model: "TopicModel", other: "TopicModel") -> pd.DataFrame:
    """A row for each topic of the smaller model, with its match in the larger."""
    shared, here, there = np.intersect1d(model.vocabulary_, other.vocabulary_, return_indices=True)
    if len(shared) == 0:
        raise InputError("The two models have no word in common. Give one fitted on counts its vocabulary.")
    mine = model.components_[:, here]
    theirs = other.components_[:, there]
    if len(mine) <= len(theirs):
        topics = np.arange(len(mine))
        matches, similarity = matching.match_topics(mine, theirs)
    else:
        matches = np.arange(len(theirs))
        topics, similarity = matching.match_topics(theirs, mine)
    return pd.DataFrame({"topic": topics, "other_topic": matches, "similarity": similarity})


def _only_in(words: list[str], others: list[str]) -> str:
    return ", ".join(word for word in words if word not in others)


def pyldavis_data(model: "TopicModel") -> dict[str, Any]:
    counts = model.best_chain_.counts
    return {
        "topic_term_dists": model.components_,
        "doc_topic_dists": model.doc_topics_,
        "doc_lengths": counts["doc"].sum(axis=1, dtype=float).round(),
        "vocab": model.vocabulary_.tolist(),
        "term_frequency": counts["word"].sum(axis=1, dtype=float).round(),
        "sort_topics": False,
        "start_index": 0,
    }
