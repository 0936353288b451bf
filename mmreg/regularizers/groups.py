"""Settings that speak of an axis's groups: by name, as in {"cheap": 0.5}, or by position, as an array."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mmreg.errors import InputError

Names = Sequence[Any] | np.ndarray


def per_group(setting: str, value: Any, names: Names) -> np.ndarray:
    """One number for each group. A dict leaves the groups that it doesn't name NaN."""
    keyed = _is_keyed(value, names)
    numbers = np.asarray(list(dict(value).values()) if keyed else value)
    if numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        raise InputError(f"{setting} must be a finite number, or one for each group, not {value!r:.60}.")
    if keyed:
        spread = np.full(len(names), np.nan)
        spread[_positions(setting, value.keys(), names)] = numbers
        return spread
    if numbers.shape not in ((), (len(names),)):
        raise InputError(f"{setting} has {numbers.size:,} values, but there are {len(names):,} groups.")
    return np.broadcast_to(numbers.astype(float), len(names))


def chosen_groups(mask: Any, names: Names) -> np.ndarray:
    """True for each group that a mask picks. No mask picks all but the group of missing values."""
    if mask is None:
        return np.ones(len(names), bool) if isinstance(names, range) else np.array([name != "" for name in names])
    if isinstance(mask, str) or not isinstance(mask, Iterable):
        raise InputError(f"mask must be a list of groups' names, or true or false for each group, not {mask!r}.")
    if _is_keyed(mask, names) and np.asarray(list(dict(mask).values())).dtype == bool:
        mask = [name for name, is_picked in dict(mask).items() if is_picked]
    if np.asarray(mask := list(mask)).dtype != bool:
        return np.isin(np.arange(len(names)), _positions("mask", mask, names))
    if len(mask) != len(names):
        raise InputError(f"mask has {len(mask):,} values, but there are {len(names):,} groups.")
    return np.array(mask)


def index_of(names: Names) -> dict[str, int]:
    return {_as_text(name): position for position, name in enumerate(names)}


def _is_keyed(value: Any, names: Names) -> bool:
    """A column of a shuffled or filtered frame goes with the documents by position, as the texts do."""
    is_column = isinstance(names, range) and isinstance(value, pd.Series) and len(value) == len(names)
    return isinstance(value, Mapping | pd.Series) and not is_column


def _as_text(name: Any) -> str:
    """pandas stores whole numbers as floats when some are missing."""
    return str(int(name)) if isinstance(name, float) and name.is_integer() else str(name)


def _positions(setting: str, wanted: Iterable[Any], names: Names) -> list[int]:
    index, keys = index_of(names), [_as_text(name) for name in wanted]
    if unknown := [key for key in keys if key not in index]:
        examples = ", ".join(map(str, names[:5]))
        raise InputError(f"{setting} names {', '.join(unknown[:5])}, which isn't among the groups ({examples}, ...).")
    return [index[key] for key in keys]
