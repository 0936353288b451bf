"""A short text for any setting's value, by which a snapshot tells whether it is resumed with the same settings."""

import os
from collections.abc import Iterable, Mapping, Set
from dataclasses import fields, is_dataclass
from numbers import Real
from typing import Any

import pandas as pd
from scipy import sparse

from mmreg.engine.translate import digest, translate
from mmreg.errors import PluginError


def fingerprint(value: Any) -> str:
    """A number or a string as it is, and anything else as a hash that is the same in every process."""
    return str(value) if isinstance(value, str | Real) else digest(_content(value))


def _content(value: Any) -> Any:
    """Plain data with all that matters of the value: a list, a tuple and an array of the same numbers are the same."""
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, str | bytes | os.PathLike):
        return str(value)
    if sparse.issparse(value):
        return _content([value.shape, *sparse.find(value)])
    if isinstance(value, Mapping | pd.Series | pd.DataFrame):
        return [(str(key), _content(each)) for key, each in value.items()]
    if isinstance(value, Set):
        return sorted(repr(_content(each)) for each in value)
    if is_dataclass(value):
        return [_content(getattr(value, each.name)) for each in fields(value)]
    if hasattr(value, "tolist"):
        return _content(value.tolist())
    if isinstance(value, Iterable) and hasattr(value, "__len__"):
        return [_content(each) for each in value]
    try:
        code = translate(value, allocates=True)
        if code.cacheable:
            return code.fingerprint
    except PluginError:  # it calls itself
        pass
    return getattr(value, "__qualname__", type(value).__qualname__)
