"""Reads a file once for all the jobs of a multirun that share a process, and lets them share its tokens too."""

import warnings
from dataclasses import replace
from typing import Any

from mmreg.data.corpus import Corpus
from mmreg.data.readers import CorpusFile, GraphFile
from mmreg.data.tally import Texts

_latest: dict[tuple[str, str], tuple[Any, list[warnings.WarningMessage]]] = {}


def read_once(source: CorpusFile | GraphFile, multirun: str | None) -> Any:
    """What `source.read()` gives. Every job gets its warnings."""
    if multirun is None:
        return _read(source)
    if (key := (multirun, repr(source.get_params()))) not in _latest:
        _latest.clear()
        with warnings.catch_warnings(record=True) as raised:
            _latest[key] = _read(source), raised
    data, raised = _latest[key]
    for each in raised:
        warnings.warn(each.message, stacklevel=2)
    return data


def _read(source: CorpusFile | GraphFile) -> Any:
    data = source.read()
    if isinstance(data, Corpus) and isinstance(data.documents, list):
        return replace(data, documents=Texts(data.documents))
    return data
