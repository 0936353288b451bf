"""The documents of an update, as the earlier model sees them."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from mmreg.data.inputs import Documents
from mmreg.data.passages import documents_of_passages
from mmreg.errors import InputError
from mmreg.evaluation.copies import equal_rows
from mmreg.evaluation.units import independent_units
from mmreg.topics import tokens, words
from mmreg.topics.editing import new_themes, seen
from mmreg.topics.themes import survey
from mmreg.topics.themes.landmarks import Content, Nearest

if TYPE_CHECKING:
    from mmreg.topics.model import TopicModel


class Arrivals:
    def __init__(self, earlier: "TopicModel", X: Any, cluster_by: Any, keywords: Mapping[str, Any]) -> None:
        sources = documents_of_passages(X.X if isinstance(X, Documents) else X)
        self._earlier = earlier
        self.X = tokens.materialize(X)
        self._bare = self.X.X if isinstance(self.X, Documents) else self.X
        self.given = {**self.X.inputs, **keywords} if isinstance(self.X, Documents) else dict(keywords)
        self.documents = words.extend(earlier, self._bare, keywords.get("vocabulary"))
        self.units = independent_units(self.documents.counts, cluster_by, sources)
        self.is_repeated = seen.repeated(earlier.lineage_.seen, self.documents.counts, self.documents.words)

    @cached_property
    def vectors(self) -> np.ndarray | None:
        """None unless both the earlier model and these documents have vectors of one kind."""
        width = self._earlier.survey()["totals"]["sums"].shape[1]
        if not width:
            return None
        found = self._earlier.inference().vectors(self._content.counts, self._bare, self.given)
        return found if found is not None and found.shape[1] == width else None

    @cached_property
    def nearest(self) -> Nearest:
        return survey.nearest_topics(self._earlier, self._content._replace(vectors=self.vectors))

    def new_themes(self) -> list[np.ndarray]:
        """The rows of each theme that the earlier model lacks, the largest first."""
        findings = self._earlier.survey()
        if findings["landmarks"]["rarities"] is None and self.vectors is None:
            raise InputError(
                "New themes are found by the vectors that the model was fitted with, and these documents have none "
                "like them. Pass those, or give n_new_components as a number."
            )
        is_allowed = ~np.isin(self.documents.words.vocabulary, list(self._earlier.lineage_.banned_everywhere))
        counts = self.documents.counts @ sparse.diags_array(is_allowed, dtype=self.documents.counts.dtype, format="csr")
        counts.sort_indices()
        is_first = np.zeros(counts.shape[0], bool)
        is_first[np.unique(equal_rows(counts), return_index=True)[1]] = True
        rows = np.flatnonzero(is_first & ~self.is_repeated & (np.diff(counts.indptr) > 0))
        rows = np.random.default_rng(self._earlier.seed_).permutation(rows)
        examples = findings["totals"]["examples"]
        most_unseen = survey.fewest_for_a_word(self._earlier) - 1
        if examples is None:
            themes = new_themes.by_counts(survey.word_counts(self._earlier), counts, rows, most_unseen)
        elif self.vectors is None:
            themes = new_themes.by_words(examples, counts, rows, most_unseen)
        else:
            themes = new_themes.by_vectors(findings, examples, self.vectors, self.nearest, rows)
        return sorted(themes, key=len, reverse=True)

    @cached_property
    def _content(self) -> Content:
        n_known = len(self._earlier.vocabulary_)
        counts = self.documents.counts
        n_tokens = self.documents.n_left_out + counts.sum(axis=1)
        known = self.documents.words.as_first(n_known, counts)
        return Content(words.NewWords(self._earlier).without_banned(known), np.maximum(n_tokens - known.sum(axis=1), 0))
