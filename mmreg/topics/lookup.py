"""Looks up a word's topics, and a topic's best documents."""

import difflib
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import Documents, take
from mmreg.data.passages import cut_texts
from mmreg.errors import InputError
from mmreg.settings import require_whole
from mmreg.topics import tokens, words
from mmreg.topics.names import other_names, topic_number
from mmreg.topics.training import has_the_lengths

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel

_LEAST_SHARE = 0.01  # of a word's tokens, for a topic to be listed
_PASSAGE_WORDS = 40
_WORDS_SHOWN = 8


def word_topics(model: "TopicModel", word: str) -> pd.DataFrame:
    check_is_fitted(model)
    columns = _columns_of(model, word)
    chain = model.best_chain_
    counts = model.lineage_.counts_with_past(chain)[columns]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-30)
    least = np.minimum(_LEAST_SHARE, shares.max(axis=1, keepdims=True))
    rows, topics = np.nonzero((shares >= least) & (counts > 0))
    found = np.array(columns)[rows]
    chances = model.components_
    ranks = pd.DataFrame(-chances).rank(axis=1, method="min").to_numpy(int)
    table = pd.DataFrame({"word": model.vocabulary_[found], "topic": topics}).assign(
        name=model.get_feature_names_out()[topics],
        count=counts[rows, topics],
        share=shares[rows, topics],
        probability=chances[topics, found],
        rank=ranks[topics, found],
    )
    return table.sort_values("count", ascending=False, kind="stable", ignore_index=True)


def _columns_of(model: "TopicModel", word: Any) -> list[int]:
    if not isinstance(word, str):
        raise InputError(f"word_topics takes one word, phrase or pattern, not {word!r:.60}.")
    columns = words.finder(model)(word)
    if not columns:
        near = difflib.get_close_matches(word.lower(), model.vocabulary_.tolist())
        advice = f"The nearest are: {', '.join(near)}" if near else "It may be a stop word, or too rare"
        raise InputError(f"The model's vocabulary has no word like {word!r}. {advice}.")
    if model.lineage_.banned_everywhere.issuperset(model.vocabulary_[columns]):
        raise InputError(f"{word!r} is banned from every topic.")
    return columns


def top_documents(model: "TopicModel", topic: int | str, n: int, texts: Any) -> pd.DataFrame:
    k = topic_number(topic, model.topic_names_, other_names(model))
    require_whole("n", n, 1)
    lengths = model.best_chain_.counts["doc"].sum(axis=1, dtype=float)
    shares = model.doc_topics_[:, k]
    with_words = np.flatnonzero(lengths > 0)
    rows = with_words[np.argsort(-shares[with_words], kind="stable")[:n]]
    table = pd.DataFrame({"row": rows, "share": shares[rows], "tokens": lengths[rows].round().astype(int)})
    if texts is None:
        return table
    return table.assign(**_richest_passages(model, k, _training_texts(model, texts, rows)))


def _training_texts(model: "TopicModel", texts: Any, rows: np.ndarray) -> list[Any]:
    """The texts in these rows. Only they are counted to check them, so a look-up is quick in a large corpus."""
    texts = tokens.materialize(texts.X if isinstance(texts, Documents) else texts)
    n_documents = len(model.best_chain_.counts["doc"])
    if isinstance(texts, pd.DataFrame) or not tokens.is_text(texts) or len(texts) != n_documents:
        raise InputError(f"texts must be the {n_documents:,} texts that the model was last fitted on.")
    chosen = list(take(texts, rows))
    if not has_the_lengths(model, model.count_words(chosen), rows):
        raise InputError("These texts aren't the model's. Pass those that it was last fitted on, in their order.")
    return chosen


def _richest_passages(model: "TopicModel", k: int, texts: list[Any]) -> dict[str, list[str]]:
    """Each text's `passage` that is richest in topic k, and that passage's `words` of the topic."""
    passages, owners, _ = cut_texts(texts, _PASSAGE_WORDS)
    counts = model.count_words(passages)
    chances = model.components_
    # A word shows a topic as far as it is that topic's in the corpus as a whole.
    by_size = chances * (model.topic_sizes_[:, None] + 1e-12)
    richness = counts @ (by_size[k] / by_size.sum(axis=0))
    richest = pd.Series(richness).groupby(owners).idxmax().tolist()

    def words_of_topic(passage: int) -> str:
        present = counts[[passage]].indices
        own = present[by_size[:, present].argmax(axis=0) == k]
        return ", ".join(model.vocabulary_[own[np.argsort(-chances[k, own])[:_WORDS_SHOWN]]])

    shown = tokens.as_texts([passages[passage] for passage in richest]) or []
    return {"passage": [" ".join(text.split()) for text in shown], "words": list(map(words_of_topic, richest))}
