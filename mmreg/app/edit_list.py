"""The `edits` setting: a list such as [{merge: [3, 7], name: delivery}, {drop: 5}], or a YAML file of one."""

from collections.abc import Mapping
from typing import Any

from mmreg.app.config import Config, read_yaml
from mmreg.errors import InputError
from mmreg.topics.editing.draft import Draft

_OPTIONS = {"merge": ("name",), "split": ("words", "n_parts"), "drop": (), "ban": ("topics",), "rename": ()}
"""By the name of `Draft`'s method."""
_EXAMPLE = "'edits=[{merge: [3, 7]}, {split: 2}, {drop: 5}, {ban: [said]}]'"


def read_edits(setting: Any) -> list[Config]:
    edits = read_yaml(setting, "edits") if isinstance(setting, str) else setting
    if isinstance(edits, Mapping):  # an edited run's config.yaml, or a single edit
        edits = edits.get("edits", [edits])
    if not isinstance(edits, list) or not edits:
        raise InputError(f"Set edits to a list of edits, or a YAML file of one, as in {_EXAMPLE}.")
    for number, edit in enumerate(edits, 1):
        verbs = [key for key in edit if key in _OPTIONS] if isinstance(edit, Mapping) else []
        if len(verbs) != 1:
            raise InputError(f"Edit {number} must have exactly one of {', '.join(_OPTIONS)}, but it is {edit!r:.80}.")
        if unknown := [key for key in edit if key not in (*verbs, *_OPTIONS[verbs[0]])]:
            known = " and ".join(_OPTIONS[verbs[0]]) or "nothing else"
            raise InputError(f"Edit {number} has the unknown key {unknown[0]!r}. {verbs[0]} takes {known}.")
    return edits


def apply_edits(edits: list[Config], draft: Draft) -> None:
    for number, edit in enumerate(read_edits(edits), 1):  # those of a checkpoint are checked too
        options = dict(edit)
        verb = next(key for key in edit if key in _OPTIONS)
        if str(options.get("n_parts")).isdecimal():  # a file's values are all text
            options["n_parts"] = int(options["n_parts"])
        try:
            getattr(draft, verb)(options.pop(verb), **options)
        except InputError as error:
            raise InputError(f"Edit {number} ({verb}): {error}") from None


def in_words(edits: list[Config]) -> str:
    return "; ".join(" ".join(f"{key} {_listed(value)}" for key, value in edit.items()) for edit in edits)


def _listed(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} ({_listed(each)})" for key, each in value.items())
    return ", ".join(map(_listed, value)) if isinstance(value, list) else str(value)
