"""What all formats of graphs share about the weights of edges."""

import warnings
from pathlib import Path

from mmreg.errors import InputError, MmregWarning

WEIGHT_NAMES = ("weight", "value", "count")
WEIGHT_ADVICE = " To ignore weights, set weight=null."


def for_missing_weight(written: str, missing_weights: str, place: str) -> int:
    """The weight to use for one that is left out, or written as n/a or the like."""
    if written.strip() and missing_weights == "auto":
        raise InputError(
            f"{place}: the weight is missing ({written!r}). Set missing_weights=keep to give such edges a weight of 1, "
            "or missing_weights=drop to leave them out."
        )
    return 0 if missing_weights == "drop" else 1


def note_no_weights(path: Path, missing_weights: str) -> None:
    if missing_weights != "auto":
        message = f"missing_weights has no effect, since no weights are read from {path}. Check weight."
        warnings.warn(message, MmregWarning, stacklevel=2)
