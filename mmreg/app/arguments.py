"""Quotes what the user typed, so that Hydra's grammar leaves names, paths and texts as they are."""

import json
import os
import re
from dataclasses import fields

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from mmreg.app.config import SECTIONS, Command
from mmreg.app.terminal import show_warnings
from mmreg.estimator.registry import Registry

_QUOTED = r"""(?P<quoted>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_ITEM = re.compile(rf"{_QUOTED}|(?=[^\s])(?:\\.|\$\{{[^}}]*\}}|[^\[\],])+")
_KEY_OR_VALUE = re.compile(rf"{_QUOTED}|:|(?=[^\s])(?:\$\{{[^}}]*\}}|[^\[\]{{}},:])+")
_SWEEP_FUNCTION = re.compile(r"(choice|glob|interval|range|shuffle|sort|tag|str)\(.*\)")


def for_hydra(argument: str, multirun: bool, registry: Registry) -> str:
    key, equals, value = argument.partition("=")
    if not equals or key.startswith(("-", "~")) or value == "null":
        return argument
    hint = _hint(key.lstrip("+"), registry)
    is_understood = _parsed(argument) is not None
    takes_list = "Sequence[str]" in hint
    if is_understood and (value.startswith(("'", '"')) or (multirun and _SWEEP_FUNCTION.fullmatch(value))):
        return argument
    if takes_list and value.startswith("[") and "Mapping" not in hint:
        return f"{key}={_ITEM.sub(lambda item: item['quoted'] or _as_text(item[0].strip()), value)}"
    if (takes_list and "Mapping" not in hint) or hint in ("str", "str | None", "str | object | None"):
        if key == "text" or os.path.exists(value):
            return f"{key}={_as_text(_without_interpolation(value))}"
        if multirun and ", " in value:
            show_warnings([f"""The commas in {key} make a job for each part. For one value: '{key}="{value}"'"""])
        parts = [part.strip() for part in re.split(r"(?<!\\),(?![^{]*\})", value)] if multirun else [value]
        return f"{key}={','.join(part if part == 'null' else _as_text(part) for part in parts)}"
    if value.startswith("{") and (not is_understood or ("Mapping" in hint and _is_altered(value))):
        # Hydra takes no quotes around a key, so the whole goes through as text, and is read as YAML afterwards.
        return f"{key}={_quoted(_without_interpolation(_as_yaml(value, all_text='Mapping' in hint)))}"
    if is_understood or value.startswith(("[", "'", '"')):
        return argument
    return f"{key}={','.join(map(_quoted, value.split(',') if multirun else [value]))}"


def _hint(key: str, registry: Registry) -> str:
    """The setting's annotation, or "" if it has none that is known."""
    *place, name = key.split(".")
    if key in ("hydra.run.dir", "hydra.sweep.dir"):
        return "str"
    owners: list[type] = [Command] if not place else list(SECTIONS.get(place[0], ()))
    if place == ["model"]:
        owners = list(registry.classes["model"].values())
    elif len(place) == 2 and place[0] == "regularizer":
        owners = [cls for each, cls in registry.classes["regularizer"].items() if each == place[1].rstrip("23456789")]
    hints = (setting.type for owner in owners for setting in fields(owner) if setting.name == name)
    hint = next(hints, "Sequence[str]" if place == ["data"] else "")  # a plugin's input names a file or columns
    return "str" if hint is str else str(hint)


def _parsed(argument: str) -> Override | None:
    try:
        return OverridesParser.create().parse_overrides([argument])[0]
    except HydraException:
        return None


def _survives(text: str) -> bool:
    """Whether Hydra reads the bare text as itself. It makes 2024.10 the number 2024.1, and a,b a multirun."""
    parsed = _parsed(f"key={text}")
    return parsed is not None and type(parsed.value()) in (str, int) and str(parsed.value()) == text


def _as_text(text: str) -> str:
    is_escaped = re.search(r"\\[,=:()\[\] ]", text) and _parsed(f"key={text}") and not os.path.exists(text)
    return text if _survives(text) or is_escaped else _quoted(text)


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _without_interpolation(text: str) -> str:
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _is_altered(mapping: str) -> bool:
    bare = (piece[0].strip() for piece in _KEY_OR_VALUE.finditer(mapping) if not piece["quoted"] and piece[0] != ":")
    return "${" in mapping or not all(map(_survives, bare))


def _as_yaml(mapping: str, all_text: bool) -> str:
    def spelt(piece: re.Match[str]) -> str:
        if piece[0] == ":" or piece["quoted"]:
            return piece["quoted"] or ": "
        is_key = mapping[piece.end() :].startswith(":")
        return json.dumps(piece[0].strip(), ensure_ascii=False) if all_text or is_key else piece[0]

    return _KEY_OR_VALUE.sub(spelt, mapping)
