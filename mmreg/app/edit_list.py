"""The `edits` setting: a list such as [{merge: [3, 7], name: delivery}, {drop: 5}], or a YAML file of one."""

from collections.abc import Mapping
from typing import Any

from mmreg.app.config import Config, read_yaml
from mmreg.errors import InputError
from mmreg.topics.editing.draft import Draft
from mmreg.topics.model import TopicModel

_OPTIONS = {"merge": ("name",), "split": ("words", "n_parts"), "drop": (), "ban": ("topics",), "rename": ()}
"""The further keys that each verb takes. A verb is the name of a method of `Draft`."""
_EXAMPLE = "'edits=[{merge: [3, 7]}, {split: 2}, {drop: 5}, {ban: [said]}]'"


def read_edits(setting: Any) -> list[Config]:
    edits = read_yaml(setting, "edits") if isinstance(setting, str) else setting
    if isinstance(edits, Mapping):  # an edited run's config.yaml, or a single edit
        edits = edits.get("edits", [edits])
    if not isinstance(edits, list) or not edits:
        raise InputError(f"Set edits to a list of edits, or a YAML file of one, as in {_EXAMPLE}.")
    for number, edit in enumerate(edits, 1):
        _check_edit(edit, number)
    return edits


def _check_edit(edit: Any, number: int) -> None:
    verbs = [key for key in edit if key in _OPTIONS] if isinstance(edit, Mapping) else []
    if len(verbs) != 1:
        raise InputError(f"Edit {number} must have exactly one of {', '.join(_OPTIONS)}, but it is {edit!r:.80}.")
    [verb] = verbs
    unknown = [key for key in edit if key != verb and key not in _OPTIONS[verb]]
    if unknown:
        known = " and ".join(_OPTIONS[verb]) or "nothing else"
        raise InputError(f"Edit {number} has the unknown key {unknown[0]!r}. {verb} takes {known}.")


def apply_edits(edits: list[Config], draft: Draft) -> None:
    for number, edit in enumerate(read_edits(edits), 1):  # a checkpoint's edits are checked too
        options = dict(edit)
        verb = next(key for key in edit if key in _OPTIONS)
        subject = options.pop(verb)
        if str(options.get("n_parts")).isdecimal():  # a file's values are all text
            options["n_parts"] = int(options["n_parts"])
        try:
            getattr(draft, verb)(subject, **options)
        except InputError as error:
            raise InputError(f"Edit {number} ({verb}): {error}") from None


def in_words(edits: list[Config], earlier: TopicModel) -> str:
    """Such as "merge “post”, “parcel” name delivery; drop “the box”". Numbers would mislead, since edits shift them."""
    names = dict(enumerate(earlier.topic_names_)) | dict(earlier.tree().branch_names)
    return "; ".join(_edit_in_words(edit, names) for edit in edits)


def _edit_in_words(edit: Config, names: Mapping[int, str]) -> str:
    parts = []
    for key, value in edit.items():
        if key == "rename":
            told = ", ".join(f"{_by_name(topic, names)} as “{name}”" for topic, name in value.items())
        elif key in ("merge", "split", "drop", "topics") and value is not None:
            told = _by_name(value, names)
        else:
            told = _listed(value)
        parts.append(f"{key} {told}")
    return " ".join(parts)


def _by_name(topics: Any, names: Mapping[int, str]) -> str:
    if isinstance(topics, list):
        return ", ".join(_by_name(topic, names) for topic in topics)
    is_number = str(topics).isdecimal() and topics not in names.values()
    return f"“{names.get(int(topics), topics) if is_number else topics}”"


def _listed(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} ({_listed(each)})" for key, each in value.items())
    return ", ".join(map(_listed, value)) if isinstance(value, list) else str(value)
