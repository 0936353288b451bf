"""What a fit found, as plain data for the terminal, the files, the report and the tracker."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.config import Config
from mmreg.data.corpus import Corpus
from mmreg.data.graph import Graph
from mmreg.data.inputs import Documents
from mmreg.estimator.model import Model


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
    model: Model
    """Fitted on all the data."""
    facts: dict[str, str]
    """What was read, kept and dropped, in words."""
    metrics: dict[str, float]
    """All finite. Held-out ones are means over the folds."""
    tables: dict[str, pd.DataFrame]
    """By file name without .csv: those in `files.TABLES` that apply, and the model's own."""
    warnings: list[str]
    documents: Documents | None = None
    """The documents with their other inputs, if there are any."""


def finite(metrics: dict[str, Any]) -> dict[str, float]:
    """The metrics as floats, without those that are undefined on this data."""
    return {name: float(value) for name, value in metrics.items() if np.isfinite(value)}
