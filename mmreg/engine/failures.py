"""Boils numba's pages of errors down to a cause and a line of the author's code."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from mmreg.errors import PluginError

_LIBRARY_FOLDERS = [Path(__file__).parents[1], Path(numba.__file__).parent, Path(np.__file__).parent]
_PLACE = re.compile(r'(?:File "|Raised from )(.+?)(?:", line | \()(\d+)')
_COLOR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_LONGEST_CAUSE = 200  # characters
# What numba says, and what an author who doesn't know numba needs to hear.
_ADVICE = {
    r"NRT required but not enabled|NRT is not enabled|Only accept returning of array": (
        "it creates an array. Keep a buffer in its state, or decorate it with @mmreg.plugins.allocating"
    ),
    r"yield in a closure": "it has a generator expression. Put [ ] around it, or write a loop",
    r"IMPORT_NAME": "it has an import inside a function. Move that to the top of the file",
    r"Untyped global name '(\w+)'": r"compiled code can't use \1. It can use numbers, arrays, and plain functions",
    r"Unknown attribute '(\w+)' of type Module\(<module '(.+?)'": r"numba doesn't support \2.\1",
    r"Cannot determine Numba type of <class '(.+?)'>": r"compiled code can't use a \1",
    r"non-precise type pyobject": "its state must be a NamedTuple of arrays and numbers",
}


def explain(error: Exception, function: Callable[..., Any]) -> str:
    """The innermost cause, and the first place in the report that isn't a library's, or else where `function` is."""
    if isinstance(error, PluginError):
        return str(error)
    report = _COLOR_CODE.sub("", str(error)).strip() or type(error).__name__
    place = _authors_place(report) or where_defined(function)
    return f"{_cause(report)} ({place})."


def _authors_place(report: str) -> str | None:
    for name, line in _PLACE.findall(report):
        file = _absolute(name)
        if not any(file.is_relative_to(folder) for folder in _LIBRARY_FOLDERS):
            return f"{file}, line {line}"
    return None


def where_defined(function: Callable[..., Any]) -> str:
    """The file and line of a function, or of the user's function that it stands for."""
    function = getattr(function, "mmreg_source", function)
    function = getattr(function, "py_func", function)  # the Python behind a numba function
    code = getattr(function, "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else repr(function)


def _cause(report: str) -> str:
    for pattern, advice in _ADVICE.items():
        if match := re.search(pattern, report):
            return match.expand(advice)
    lines = [line.strip() for line in report.splitlines() if line.strip()]
    causes = [line for line in lines if not line.startswith(("Failed in nopython", "During:"))] or lines
    cause = " ".join(causes[:2]) if causes[0].endswith(":") else causes[0]
    if match := re.match(r"No implementation of function .* for signature: >>> (.*)", cause):
        cause = f"numba doesn't support the call {match[1]}"
    return cause[:_LONGEST_CAUSE].rstrip(".")


def _absolute(file: str) -> Path:
    """numba gives paths from the working folder. Code typed at a prompt has a name such as <stdin> instead."""
    return Path(file) if file.startswith("<") else Path(file).resolve()
