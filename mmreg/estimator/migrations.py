"""Brings what earlier releases stored up to date. The rest of the code knows only today's forms.

Model files and pickles both pass through here. `tests/stored/` has an example of each.
"""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mmreg.estimator.recipe import digests_of

FIRST_TEXT_RULES = {"rules_version": 1}
"""How a tokenizer read texts before its rules had versions."""


def model_header(stored: dict[str, Any]) -> dict[str, Any]:
    """A model file's content as format version 2 has it."""
    return stored | {"tokenizers": {name: _tokenizer_entry(entry) for name, entry in stored["tokenizers"].items()}}


def _tokenizer_entry(stored: dict[str, Any]) -> dict[str, Any]:
    entry: dict[str, Any] = {"stemmer": None, **stored}
    if entry["vocabulary"] is not None:
        entry["settings"] = FIRST_TEXT_RULES | entry["settings"]
    return entry


def tokenizer_attributes(stored: dict[str, Any]) -> dict[str, Any]:
    """A pickled tokenizer's attributes. One that is fitted keeps its rules, and any other takes today's."""
    return FIRST_TEXT_RULES | stored if "vocabulary_" in stored else stored


def _regularizer_state(stored: dict[str, Any], regularizers: Sequence[Any]) -> dict[str, Any]:
    """In release 0.1.0, `neighbors` learnt no profiles, and kept no pin. Its encoder had only the first method."""
    if "indexes_" not in stored or "scales_" not in stored or "profiles_" in stored:
        return stored
    state: dict[str, Any] = stored | {"profiles_": {}}
    for regularizer in regularizers:
        encoder = getattr(regularizer, "encoder", None)
        if "encoder" in stored["indexes_"] and isinstance(encoder, str | os.PathLike):
            state.setdefault("pinned_encoder_", f"{encoder}#v1")
    return state


def model_attributes(stored: dict[str, Any], regularizers: Sequence[Any]) -> dict[str, Any]:
    """The fitted attributes of a model with these regularizers, under today's names."""
    attributes = dict(stored)
    if "regularizer_state_" in stored:
        states = stored["regularizer_state_"].items()
        attributes["regularizer_state_"] = {label: _regularizer_state(state, regularizers) for label, state in states}
    if "document_ids_" in attributes:
        attributes["recipe_"] = {"id_digests": digests_of(attributes.pop("document_ids_"))}
    if "given_inputs_" not in attributes:  # only `neighbors` had optional inputs, and it kept a scale for each
        for state in attributes.get("regularizer_state_", {}).values():
            given = [name for name in ("embeddings", "links") if name in state.get("scales_", ())]
            if given and "vocabulary_" in attributes:
                attributes["given_inputs_"] = given
    return attributes


def absent_attributes(stored: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a pickled stand-in for a regularizer under today's names."""
    return {"description" if name == "recipe" else name: value for name, value in stored.items()}


def snapshot(stored: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A fit's snapshot with the entries that early ones lack: what the tuning of each strength remembers."""
    strengths = [key for key in stored if "/strength/" in key]
    misses = {key.replace("/strength/", "/miss/", 1): np.array([np.nan]) for key in strengths}
    retuned = {key.replace("/strength/", "/retuned/", 1): np.zeros(1) for key in strengths}
    traces = {key: _with_strengths(stored, key) for key in stored if re.fullmatch(r"chain\d+/trace", key)}
    return misses | retuned | dict(stored) | traces


def _with_strengths(stored: Mapping[str, np.ndarray], key: str) -> np.ndarray:
    """Early traces end with the entropies. The model's own log joint and the strengths are NaN for their sweeps."""
    chain = key.removesuffix("trace")
    n_axes = sum(name.startswith(f"{chain}count_sum/") for name in stored)
    n_strengths = sum(name.startswith(f"{chain}strength/") for name in stored)
    trace = stored[key]
    if not n_strengths or trace.shape[1:] != (len(("sweep", "log_joint", "moved")) + n_axes,):
        return trace
    return np.pad(trace, [(0, 0), (0, 1 + n_strengths)], constant_values=np.nan)
