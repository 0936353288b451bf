"""What a fit found, as plain data that the terminal, the files and the tracker are drawn from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.options import Config
from mmreg.data.corpus import Corpus
from mmreg.data.graph import Graph


@dataclass(frozen=True)
class Fold:
    """The scores of one held-out part."""

    metrics: dict[str, float]
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    """For documents: each held-out "row", and its "prediction" if the model makes one."""


@dataclass(frozen=True)
class Result:
    name: str
    config: Config
    folder: Path
    data: Corpus | Graph
    model: Any
    """Fitted on all the data."""
    facts: dict[str, str]
    """What was read, kept and dropped, in words."""
    metrics: dict[str, float]
    """All finite. Held-out ones are means over the folds."""
    tables: dict[str, pd.DataFrame]
    """By file name without .csv: topics, documents and shares, or roles, nodes and blocks; and folds."""
    warnings: list[str]


def finite(metrics: dict[str, Any]) -> dict[str, float]:
    """A measure that is undefined on this data is left out."""
    return {name: float(value) for name, value in metrics.items() if np.isfinite(value)}
