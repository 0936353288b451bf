"""Looks up a word's topics, and a topic's best documents."""

import difflib
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import Documents, take
from mmreg.data.passages import cut_texts
from mmreg.data.word_finder import WordFinder
from mmreg.errors import InputError
from mmreg.settings import require_whole
from mmreg.topics import tokens
from mmreg.topics.editing import origin
from mmreg.topics.tables import FittedTopics, topic_number

_LEAST_SHARE = 0.01
_PASSAGE_WORDS = 40
_WORDS_SHOWN = 8


class TopicLookup(FittedTopics):
    def word_finder(self) -> WordFinder:
        """A function from a word, phrase or pattern to its positions in `vocabulary_`."""
        return WordFinder(self.vocabulary_, self.tokenizer_)

    def word_topics(self, word: str) -> pd.DataFrame:
        """The topics that hold at least 1% of a word's tokens, most first. It may be a phrase, or a pattern with *.

        A row has the `word`, the `topic` and its `name`, the word's `count` there and the `share` of its tokens that
        this is, its `probability` in the topic and its `rank` among the topic's words.
        """
        check_is_fitted(self)
        if not isinstance(word, str):
            raise InputError(f"word_topics takes one word, phrase or pattern, not {word!r:.60}.")
        if not (columns := self.word_finder()(word)):
            near = difflib.get_close_matches(word.lower(), self.vocabulary_.tolist())
            advice = f"The nearest are: {', '.join(near)}" if near else "It may be a stop word, or too rare"
            raise InputError(f"The model's vocabulary has no word like {word!r}. {advice}.")
        if origin.banned_everywhere(self).issuperset(self.vocabulary_[columns]):
            raise InputError(f"{word!r} is banned from every topic.")
        counts = (self.best_chain_.counts["word"] + origin.past_counts(self))[columns]
        chances = self.components_
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-30)
        rows, topics = np.nonzero(
            (shares >= np.minimum(_LEAST_SHARE, shares.max(axis=1, keepdims=True))) & (counts > 0)
        )
        found = np.array(columns)[rows]
        table = pd.DataFrame({"word": self.vocabulary_[found], "topic": topics}).assign(
            name=self.get_feature_names_out()[topics],
            count=counts[rows, topics],
            share=shares[rows, topics],
            probability=chances[topics, found],
            rank=pd.DataFrame(-chances).rank(axis=1, method="min").to_numpy(int)[topics, found],
        )
        return table.sort_values("count", ascending=False, kind="stable", ignore_index=True)

    def top_documents(self, topic: int | str, n: int = 10, *, texts: Any = None) -> pd.DataFrame:
        """The training documents with the largest share of a topic: their `row`, `share` and number of `tokens`.

        A model keeps no texts. Given those that it was last fitted on, the table also has each one's `passage` that
        is richest in the topic, and that passage's `words` of the topic.
        """
        k = topic_number(topic, self.topic_names_)
        lengths = self.best_chain_.counts["doc"].sum(axis=1, dtype=float)
        require_whole("n", n, 1)
        shares = self.doc_topics_
        rows = np.flatnonzero(lengths > 0)
        rows = rows[np.argsort(-shares[rows, k], kind="stable")[:n]]
        table = pd.DataFrame({"row": rows, "share": shares[rows, k], "tokens": lengths[rows].round().astype(int)})
        if texts is None:
            return table
        texts = tokens.materialize(texts.X if isinstance(texts, Documents) else texts)
        if isinstance(texts, pd.DataFrame) or not tokens.is_text(texts) or len(texts) != len(lengths):
            raise InputError(f"texts must be the {len(lengths):,} texts that the model was last fitted on.")
        if not origin.has_lengths(self, self.count_words(chosen := list(take(texts, rows))), rows):
            raise InputError("These texts aren't the model's. Pass those that it was last fitted on, in their order.")
        passages, owners, _ = cut_texts(chosen, _PASSAGE_WORDS)
        counts = self.count_words(passages)
        chances = self.components_
        # A word shows a topic as far as it is that topic's in the corpus as a whole.
        by_size = chances * (self.topic_sizes_[:, None] + 1e-12)
        weights = by_size[k] / by_size.sum(axis=0)
        best = pd.Series(counts @ weights).groupby(owners).idxmax().tolist()
        shown = [counts[[passage]].indices for passage in best]
        shown = [found[by_size[:, found].argmax(axis=0) == k] for found in shown]
        return table.assign(
            passage=[" ".join(text.split()) for text in tokens.as_texts([passages[at] for at in best]) or []],
            words=[", ".join(self.vocabulary_[each[np.argsort(-chances[k, each])[:_WORDS_SHOWN]]]) for each in shown],
        )
