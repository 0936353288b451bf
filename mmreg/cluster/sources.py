"""Where the workers' sites come from: the driver's memory, or files that they read themselves."""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_regressor

from mmreg.cluster import vocabulary
from mmreg.cluster.crew import Crew, Member
from mmreg.cluster.layout import AXES
from mmreg.cluster.parquet import ParquetCorpus, Part
from mmreg.cluster.plan import refusal
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError
from mmreg.models.calibration import originals_of
from mmreg.models.data import Data, require_room
from mmreg.models.partitions import group_sizes
from mmreg.models.slda import SLDA
from mmreg.models.tokens import token_groupings
from mmreg.models.topic_model import TopicModel

Sites = Mapping[str, np.ndarray]
Reader = Callable[[Member], Sites]
"""Runs on a worker, and gives each of its sites' document and word."""


class InMemory:
    def __init__(self, data: Data) -> None:
        if others := sorted(data.groupings.keys() - set(AXES)):
            raise refusal(f"the grouping {others[0]} cuts across the grid")
        self.data, self.digest = data, data.digest
        self.sizes = {axis: group_sizes(grouping) for axis, grouping in data.groupings.items()}

    def originals(self) -> np.ndarray:
        return originals_of(self.data)

    def reader(self, docs: slice) -> Reader:
        of_site = self.data.groupings["doc"].groups
        chosen = (of_site >= docs.start) & (of_site < docs.stop)
        return partial(_as_sent, {axis: self.data.groupings[axis].groups[chosen] for axis in AXES})


class OnWorkers:
    """Of the tokens, the driver learns only each group's size and a hash of each document."""

    def __init__(
        self,
        corpus: ParquetCorpus,
        model: TopicModel,
        y: Any,
        inputs: Mapping[str, Any],
        with_crew: Callable[[Callable[[Crew], Any]], Any],
    ) -> None:
        if type(model).prepare not in (TopicModel.prepare, SLDA.prepare):
            raise InputError(f"{model.name} prepares its documents in its own way, so pass them in memory.")
        if given := [name for name, value in inputs.items() if value is not None]:
            raise InputError(f"A ParquetCorpus takes no {given[0]}. To choose its words, set the tokenizer.")
        self._parts = corpus.parts()
        if y is None and is_regressor(model):
            y = corpus.targets()
        self._tokenizer = model.new_tokenizer()
        self.sizes, self._hashes = with_crew(partial(vocabulary.fit, self._tokenizer, self._parts))
        require_room(int(self.sizes["doc"].sum()), 0, 0, 0, 0)
        # A matrix of the right shape stands in for the documents, so that the model reads y and the words as ever.
        stand_in = sparse.csr_array(([1], ([0], [0])), shape=tuple(len(self.sizes[axis]) for axis in AXES))
        self.data = model.prepare(stand_in, y, vocabulary=self._tokenizer.vocabulary_)
        model.tokenizer_ = self._tokenizer

    def digest(self) -> str:
        return hashlib.sha256(self._hashes.data).hexdigest()

    def originals(self) -> np.ndarray:
        return pd.factorize(self._hashes)[0]

    def reader(self, docs: slice) -> Reader:
        parts = [part for part in self._parts if part.rows.start < docs.stop and docs.start < part.rows.stop]
        return partial(_from_parts, self._tokenizer, parts, docs)


Source = InMemory | OnWorkers


def _as_sent(sites: Sites, member: Member) -> Sites:
    return sites


def _from_parts(tokenizer: Tokenizer, parts: list[Part], docs: slice, member: Member) -> Sites:
    """A part that another worker counted, as those at the edges of a stretch can be, is read again."""
    counted = member.kept.pop("counted", {})
    pieces: dict[str, list[np.ndarray]] = {axis: [np.zeros(0, np.uint32)] for axis in AXES}
    for part in parts:
        counts = counted.pop(part) if part in counted else tokenizer.transform(part.documents())
        first = max(docs.start, part.rows.start)
        sites = token_groupings(sparse.csr_array(counts[first - part.rows.start : docs.stop - part.rows.start]), ())
        pieces["doc"].append(sites["doc"].groups + np.uint32(first))
        pieces["word"].append(sites["word"].groups)
    return {axis: np.concatenate(pieces.pop(axis)) for axis in AXES}
