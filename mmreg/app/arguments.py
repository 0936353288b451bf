"""Quotes what the user typed, so that Hydra's grammar leaves names, paths and texts as they are."""

import json
import os
import re

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from mmreg.app.catalog import COPY_NUMBERS, Catalog, Setting
from mmreg.app.terminal import show_warnings

_QUOTED = r"""(?P<quoted>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_ITEM = re.compile(rf"{_QUOTED}|(?=[^\s])(?:\\.|\$\{{[^}}]*\}}|[^\[\],])+")
_KEY_OR_VALUE = re.compile(rf"{_QUOTED}|:|(?=[^\s])(?:\$\{{[^}}]*\}}|[^\[\]{{}},:])+")
_SWEEP_FUNCTION = re.compile(r"(choice|glob|interval|range|shuffle|sort|tag|str)\(.*\)")
_COMMA_BETWEEN_JOBS = re.compile(r"(?<!\\),(?![^{]*\})")  # neither escaped nor inside braces
_ESCAPE = re.compile(r"\\[,=:()\[\] ]")
_TEXT_HINTS = ("str", "str | None", "str | object | None")


def for_hydra(argument: str, multirun: bool, catalog: Catalog) -> str:
    """The argument, with the quotes that its setting's type calls for."""
    key, equals, value = argument.partition("=")
    if not equals or key.startswith(("-", "~")) or value == "null":
        return argument
    is_understood = _parsed(argument) is not None
    is_quoted = value.startswith(("'", '"'))
    is_sweep_function = multirun and _SWEEP_FUNCTION.fullmatch(value)
    if is_understood and (is_quoted or is_sweep_function):
        return argument

    hint = _hint(key.lstrip("+"), catalog)
    takes_mapping = "Mapping" in hint
    takes_names = "Sequence[str]" in hint and not takes_mapping
    if takes_names and value.startswith("["):
        return f"{key}={_ITEM.sub(_item_as_text, value)}"
    if takes_names or hint in _TEXT_HINTS:
        return f"{key}={_text_setting(key, value, multirun)}"
    if value.startswith("{") and (not is_understood or (takes_mapping and _is_altered(value))):
        # Hydra takes no quotes around a key, so the whole goes through as text, and is read as YAML afterwards.
        as_yaml = _as_yaml(value, all_text=takes_mapping)
        return f"{key}={_quoted(_without_interpolation(as_yaml))}"
    if is_understood or is_quoted or value.startswith("["):
        return argument
    choices = value.split(",") if multirun else [value]
    return f"{key}={','.join(map(_quoted, choices))}"


def _text_setting(key: str, value: str, multirun: bool) -> str:
    """One text, or in a multirun a text for each job."""
    if key == "text" or os.path.exists(value):
        return _as_text(_without_interpolation(value))
    if not multirun:
        return _as_text(value)
    if ", " in value:
        show_warnings([f"""The commas in {key} make a job for each part. For one value: '{key}="{value}"'"""])
    choices = [choice.strip() for choice in _COMMA_BETWEEN_JOBS.split(value)]
    return ",".join(choice if choice == "null" else _as_text(choice) for choice in choices)


def _item_as_text(item: re.Match[str]) -> str:
    return item["quoted"] or _as_text(item[0].strip())


def _hint(key: str, catalog: Catalog) -> str:
    """The setting's annotation, or "" if it has none that is known."""
    if key in ("hydra.run.dir", "hydra.sweep.dir"):
        return "str"
    *place, name = key.split(".")
    for setting in _settings_at(place, catalog):
        if setting.name == name:
            return setting.annotation
    return "Sequence[str]" if place == ["data"] else ""  # a plugin's input names a file or columns


def _settings_at(place: list[str], catalog: Catalog) -> list[Setting]:
    """The settings that there may be at this place in the config."""
    match place:
        case []:
            return catalog.command
        case ["model"]:
            return [setting for settings in catalog.plugins["model"].values() for setting in settings]
        case ["regularizer", option]:
            return catalog.plugins["regularizer"].get(option.rstrip("".join(map(str, COPY_NUMBERS))), [])
    return catalog.sections.get(place[0], [])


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
    is_escaped = _ESCAPE.search(text) and _parsed(f"key={text}") and not os.path.exists(text)
    return text if _survives(text) or is_escaped else _quoted(text)


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _without_interpolation(text: str) -> str:
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def _is_altered(mapping: str) -> bool:
    """Whether Hydra would change a key or a value of a mapping in braces."""
    pieces = [piece for piece in _KEY_OR_VALUE.finditer(mapping) if piece[0] != ":"]
    unquoted = [piece[0].strip() for piece in pieces if not piece["quoted"]]
    return "${" in mapping or not all(map(_survives, unquoted))


def _as_yaml(mapping: str, all_text: bool) -> str:
    """A mapping in braces as YAML, with quotes around its keys, and with `all_text` around its values too."""

    def spelt(piece: re.Match[str]) -> str:
        if piece["quoted"]:
            return piece["quoted"]
        if piece[0] == ":":
            return ": "
        is_key = mapping[piece.end() :].startswith(":")
        return json.dumps(piece[0].strip(), ensure_ascii=False) if all_text or is_key else piece[0]

    return _KEY_OR_VALUE.sub(spelt, mapping)
