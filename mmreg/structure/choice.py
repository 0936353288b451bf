"""The record of how `n_components="auto"` was settled."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

_MOST_NAMED = 6


@dataclass(frozen=True)
class Choice:
    """The number of components that the data supports, and the evidence."""

    n_components: int
    method: str
    """What was scored, in a few words."""
    sizes: tuple[int, ...]
    """The numbers of components that were tried, rising."""
    scores: tuple[float, ...]
    """One for each size. They compare only with each other."""
    nearly_as_good: tuple[int, ...] = ()
    """The other sizes that the evidence hardly tells from the one chosen."""
    has_structure: bool = True
    """False if the data looks like noise: it has no themes or communities."""

    @classmethod
    def among(
        cls,
        best: int,
        method: str,
        sizes: np.ndarray,
        scores: np.ndarray,
        is_near: np.ndarray,
        has_structure: bool = True,
    ) -> Self:
        """The record of arrays with an entry for each size. If `best` isn't among them, its score is NaN."""
        by_size = {best: math.nan} | dict(zip(sizes.tolist(), scores.tolist(), strict=True))
        tried = sorted(by_size)
        rivals = tuple(sizes[is_near & (sizes != best)].tolist())
        return cls(best, method, tuple(tried), tuple(by_size[size] for size in tried), rivals, has_structure)

    def table(self) -> pd.DataFrame:
        """A row for each size tried: `n_components`, `score`, and whether it is `chosen` or `nearly_as_good`."""
        table = pd.DataFrame({"n_components": self.sizes, "score": self.scores})
        table["chosen"] = table["n_components"] == self.n_components
        table["nearly_as_good"] = table["n_components"].isin(self.nearly_as_good)
        return table

    def __str__(self) -> str:
        if not self.has_structure:
            return f"{self.n_components}, as there is no more structure than in noise, judged by {self.method}."
        others = ", ".join(map(str, self.nearly_as_good))
        if len(self.nearly_as_good) > _MOST_NAMED:
            others = f"{len(self.nearly_as_good)} sizes from {self.nearly_as_good[0]} to {self.nearly_as_good[-1]}"
        rivals = f"Nearly as good: {others}." if others else "No other size came close."
        return f"{self.n_components}, judged by {self.method}. {rivals}"
