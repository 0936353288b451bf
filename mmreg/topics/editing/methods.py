"""The methods that make a new model from a fitted one. None of them changes the model that it is called on."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from mmreg.errors import InputError
from mmreg.topics.editing import updating
from mmreg.topics.editing.draft import Draft
from mmreg.topics.tables import FittedTopics

Topics = int | str | Sequence[int | str]
_MOSTLY_UNKNOWN = 0.5
_WORST_FIT = -0.25  # an ordinary short document that mixes topics often falls a little below 0


class EditableTopics(FittedTopics):
    """A topic goes by its number or its name, and a word may be a phrase or a pattern such as "deliver*".

    In an edit, X is the documents that the model was last fitted on, and `keywords` are as they were for `fit`.
    """

    def merge_topics(self, topics: Topics, X: Any = None, *, name: str | None = None, **keywords: Any) -> Self:
        """A new model in which these topics are one, under the lowest of their numbers. Later topics move up.

        Their counts are added, so most models need no documents. One that does says so.
        """
        if isinstance(X, int | np.integer | str):
            raise InputError(f"Give the topics to merge as one list, as in merge_topics([{topics!r}, {X!r:.40}]).")
        (draft := Draft(self, X)).merge(topics, name)
        return draft.finish(**keywords)

    def split_topic(
        self,
        topic: int | str,
        X: Any,
        *,
        words: Sequence[str] | Sequence[Sequence[str]] | Mapping[str, Sequence[str]] | None = None,
        n_parts: int | None = None,
        **keywords: Any,
    ) -> Self:
        """A new model in which this topic is two, or `n_parts`. One keeps its number, and the others come last.

        `words=["hockey", "nhl"]` takes a new topic out of it around those words, and
        `words={"hockey": ["nhl"], "baseball": ["pitch*"]}` makes it into named parts.
        """
        (draft := Draft(self, X)).split(topic, words, n_parts)
        return draft.finish(**keywords)

    def drop_topics(self, topics: Topics, X: Any, **keywords: Any) -> Self:
        """A new model without these topics, whose tokens go to the others. Later topics move up."""
        (draft := Draft(self, X)).drop(topics)
        return draft.finish(**keywords)

    def ban_words(self, words: str | Sequence[str], X: Any, *, topics: Topics | None = None, **keywords: Any) -> Self:
        """A new model in which `topics` can't hold these words. By default none can, and the words aren't counted."""
        (draft := Draft(self, X)).ban(words, topics)
        return draft.finish(**keywords)

    def update(
        self, X: Any, y: Any = None, *, n_new_components: int = 0, past_weight: float | str = "auto", **keywords: Any
    ) -> Self:
        """A new model, fitted on new documents with this one's topics as the prior. The old documents aren't needed.

        Parameters
        ----------
        X, y, **keywords
            As for `fit`. A matrix of counts with other columns than before needs its `vocabulary`.
        n_new_components
            How many topics to add. The old ones keep their numbers and names.
        past_weight
            What a token of the past counts for, where a new one counts 1. Below 1, the past fades with each update.
            "auto" is 1 for the documents of the last fit, and less for older ones, whose topics knew less.
        """
        return updating.update(self, X, y, n_new_components, past_weight, keywords)

    def topic_changes(self) -> pd.DataFrame:
        """After `update`: whether each topic is new, grew, shrank or drifted, with its sizes and rising words."""
        self._require_update("topic_changes")
        table = self._identities().drop(columns="size").assign(**self.changes_)
        return table.take(self.topic_order_).reset_index(drop=True)

    def unfit_documents(self) -> pd.DataFrame:
        """After `update`: the new documents that fit no topic, worst first, by `row`.

        Either over half of their words are `unknown` to the model, or their `fit` is below −0.25: their topics predict
        their words worse than word frequencies do, by that many bits for each.
        """
        self._require_update("unfit_documents")
        table = pd.DataFrame({"row": range(len(self.doc_fit_)), "fit": self.doc_fit_, "unknown": self.doc_unknown_})
        is_foreign = table["unknown"] > _MOSTLY_UNKNOWN
        foreign = table[is_foreign].sort_values("unknown", ascending=False, kind="stable")
        unexplained = table[~is_foreign & (table["fit"] < _WORST_FIT)].sort_values("fit", kind="stable")
        return pd.concat([foreign, unexplained], ignore_index=True)

    def _require_update(self, method: str) -> None:
        if not hasattr(self, "changes_"):
            raise InputError(f"{method} describes an update. Call it on the model that update returns.")

    def carry_over(self, earlier: Self, moves: np.ndarray, past_weight: float | None) -> None:
        """For a model's author: called on the unfitted new model, to adapt its settings and set what it remembers.

        `moves` is earlier K × K, the share of each earlier topic's tokens that goes to each new one. `past_weight`
        is None in an edit. Attributes that end in "_" stay through the fit.
        """

    def finish_merge(self, earlier: Self, moves: np.ndarray) -> bool:
        """For a model's author: called once the counts are added up, to fill in the rest of `best_chain_.parameters`.

        It gives False if the model has to be sampled again.
        """
        return earlier.best_chain_.parameters.keys() <= self.best_chain_.parameters.keys()

    def training_target(self) -> Any:
        """The y of the last fit, which an edit uses again."""
        return None
