"""Plain data to and from JSON, with numeric arrays kept beside it. Nothing here can make a function or a class."""

import math
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


class NotPlainData(TypeError):
    pass


def encode(value: Any, place: str, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON, in which every object has one key, its type. Arrays go into `arrays`, named after `place`."""

    def each(items: Any) -> list[Any]:
        return [encode(item, f"{place}/{number}", arrays) for number, item in enumerate(items)]

    if isinstance(value, np.number | np.bool_):
        value = value.item()
    match value:
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind in "OUT":
            return {"objects": [value.shape, each(value.ravel().tolist())]}
        case np.ndarray() if not value.dtype.hasobject:
            name = place if place not in arrays else f"{place}#{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        case pd.Series():
            return {"series": each([value.to_numpy(), value.index])}
        case pd.Index():
            return encode(value.to_numpy(), place, arrays)
        case sparse.sparray() | sparse.spmatrix():
            entries = value.tocoo()
            return {"sparse": each([entries.data, entries.row, entries.col, entries.shape])}
        case Mapping():
            pairs = [[encode(key, place, arrays), encode(v, f"{place}/{key}", arrays)] for key, v in value.items()]
            return {"dict": pairs}
        case range():
            return {"range": [value.start, value.stop, value.step]}
        case tuple():
            return {"tuple": each(value)}
        case Set():
            return {"set": each(sorted(value, key=repr))}
        case Sequence() if not isinstance(value, bytes):
            return each(value)
    raise NotPlainData(f"{place} holds a {type(value).__name__}, which isn't plain data")


def decode(stored: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if isinstance(stored, list):
        return [decode(item, arrays) for item in stored]
    if not isinstance(stored, dict):
        return stored
    [(kind, content)] = stored.items()
    match kind, decode(content, arrays):
        case "float", text:
            return float(text)
        case "array", name:
            return arrays[name]
        case "objects", [shape, items]:
            return np.fromiter(items, object).reshape(shape)
        case "series", [items, index]:
            return pd.Series(items, index)
        case "sparse", [entries, rows, columns, shape]:
            return sparse.csr_array((entries, (rows, columns)), shape=shape)
        case "dict", pairs:
            return dict(pairs)
        case "range", limits:
            return range(*limits)
        case "tuple", items:
            return tuple(items)
        case "set", items:
            return set(items)
    raise ValueError(f"it has a value of the unknown type {kind!r}")
