"""The kinds of data that a run can fit: documents, a graph, or a folder of Parquet files on a cluster."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import pandas as pd

from mmreg.app.config import Evaluation
from mmreg.app.result import Fold
from mmreg.data.corpus import Corpus
from mmreg.data.graph import Graph
from mmreg.data.inputs import Documents
from mmreg.estimator.model import Model
from mmreg.estimator.recipe import Recipe
from mmreg.evaluation.comparison import Rescoring

M = TypeVar("M", bound=Model)
Split = TypeVar("Split")
Description = tuple[dict[str, str], dict[str, float], dict[str, pd.DataFrame]]
"""The facts, metrics and tables of a `Result`."""
# The most float64 tables that are held at once.
_COPIES_OF_SHARES = 3
_COPIES_OF_TOPICS = 3


class Dataset(Generic[M, Split]):
    """Data for models of type M. A subclass is made from (config, model, multirun), and reads what `data` names."""

    data: Corpus | Graph
    title: str
    """A line that tells the user what was read."""
    documents: Documents | None = None
    """The documents with their other inputs, if there are any."""

    def digest(self) -> str:
        """A fingerprint of all that a fit reads. A checkpoint is resumed only if it is unchanged."""
        return self.data.digest()

    def recipe(self) -> Recipe:
        """What the model needs to remember of this data, beyond the run's settings."""
        return Recipe()

    def splits(self, evaluation: Evaluation) -> list[Split]:
        """What each fold holds out."""
        raise NotImplementedError

    def is_lopsided(self, evaluation: Evaluation) -> bool:
        """Whether it has blanks or repeats that would make careless splits uneven."""
        return False

    def memory_to_describe(self, shapes: Mapping[str, tuple[int, int]]) -> int:
        """The bytes that the tables take, beyond those of the fit. `shapes` is as in `Progress`."""
        n_rows = len(self.data) if isinstance(self.data, Corpus) else len(self.data.nodes)
        _, n_components = next(iter(shapes.values()))
        n_words, _ = shapes.get("word", (0, 0))
        return 8 * n_components * (_COPIES_OF_SHARES * n_rows + _COPIES_OF_TOPICS * n_words)

    def fit(self, model: M, held_out: Split | None, **controls: Any) -> M:
        """The model fitted on all but `held_out`, which is one of `splits` or None. `controls` go to the fit."""
        raise NotImplementedError

    def score(self, model: M, held_out: Split) -> Fold:
        """Score a model on the part that was held out of its fit."""
        raise NotImplementedError

    def rescoring(self, model: M, held_out: Split) -> Rescoring:
        """The model's `score`, as a function of which of the held-out rows count."""
        raise NotImplementedError

    def describe(self, model: M, folds: list[Fold]) -> Description:
        """Describe the model that was fitted on everything."""
        raise NotImplementedError
