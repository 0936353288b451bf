"""Reads a codebook: the codes in their order, each with a description."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from mmreg.plugins import CorpusFile, InputError, name_of, unify

Codebook = dict[Any, str]

_MOST_CODES = 1000
_LARGEST_FILE = 2**23  # bytes
# Headings, with the best for the purpose first. A "label" is a code's name, unless the table has a "code" too.
_OF_CODES = ("code", "codes", "code name", "name", "label", "category", "class", "theme", "topic", "intent", "id")
_OF_DESCRIPTIONS = ("description", "descriptions", "definition", "definitions", "meaning", "explanation")
_OF_EXAMPLES = ("example", "examples", "keywords")
_SHAPES = "a mapping from each code to its description, a list of codes, a table, or a YAML, CSV or xlsx file"


def read_codebook(source: Any) -> Codebook:
    """From a mapping, a list, a DataFrame or a file's path. A code with no description has ""."""
    is_file = isinstance(source, str | os.PathLike)
    pairs = _pairs_of(_content_of(Path(source).expanduser()) if is_file else source)
    if is_file:
        _require_legible(source, pairs)
    if not 0 < len(pairs) <= _MOST_CODES:
        raise InputError(f"The codebook has {len(pairs):,} codes, and must have from 1 to {_MOST_CODES:,}.")
    codes = [_as_code(code) for code, _ in pairs]
    [(commonest, n_times)] = Counter(unify(map(name_of, codes))).most_common(1)
    if n_times > 1:
        raise InputError(f"The codebook has the code {commonest!r} {n_times} times.")
    return {code: _as_description(code, text) for code, (_, text) in zip(codes, pairs, strict=True)}


def _content_of(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"There is no codebook file {path}. A codebook is {_SHAPES}.")
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path} is too large for a codebook, which may have {_LARGEST_FILE // 2**20} MB.")
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        return _table_in(path)
    try:
        return yaml.load(path.read_bytes(), _AsTyped)
    except yaml.reader.ReaderError as error:
        raise InputError(
            f"The codebook {path} isn't UTF-8 text, at byte {error.position:,}. Save it as that."
        ) from None
    except yaml.YAMLError as error:
        reason = " ".join(str(error).split())
        raise InputError(f"The codebook {path} can't be read: {reason}. Quote a text that has a colon.") from None


def _require_legible(path: object, pairs: list[tuple[Any, Any]]) -> None:
    """Excel's plain CSV is in the computer's code page, which does no harm in a column that isn't read."""
    for code, text in pairs:
        if "\N{REPLACEMENT CHARACTER}" in f"{code}{text}":
            raise InputError(
                f"{path} isn't UTF-8, so its entry {code!r:.60} can't be read. Save it as CSV UTF-8, or as xlsx."
            )


class _AsTyped(yaml.BaseLoader):
    """Leaves the codes no, on and 01 as they were typed, and doesn't let a repeated one replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        for key, n_times in Counter(key.value for key, _ in node.value).items():
            if n_times > 1:
                raise InputError(f"The codebook has {key!r} {n_times} times.")
        return mapping


def _table_in(path: Path) -> pd.DataFrame:
    """A first row with no heading that we know could as well be the first code, which mustn't be lost."""
    table = CorpusFile(path=str(path), id=None).table(errors="replace")
    if _columns(table, _OF_CODES + _OF_DESCRIPTIONS):
        return table
    table = CorpusFile(path=str(path), id=None, header=False).table(errors="replace")
    first_row = table.iloc[0].tolist()
    n_words = table.iloc[:, -1].str.split().str.len()
    if table.shape[1] > 2 or (n_words.iloc[0] == 1 and n_words.iloc[1:].min() > 1):
        raise InputError(f'{path} begins with {first_row}. Head two of its columns "code" and "description".')
    return table


def _pairs_of(source: Any) -> list[tuple[Any, Any]]:
    if isinstance(source, pd.DataFrame):
        return _pairs_in_table(source)
    if isinstance(source, Mapping | pd.Series):
        pairs = list(source.items())
        is_under_a_title = len(pairs) == 1 and _folded(pairs[0][0]) in ("codes", "codebook")
        return _pairs_of(pairs[0][1]) if is_under_a_title else pairs
    if isinstance(source, str | bytes) or not isinstance(source, Iterable):
        raise InputError(f"The codebook must be {_SHAPES}, not {source!r:.60}.")
    items = list(source)
    if items and all(isinstance(item, Mapping) and len(item) > 1 for item in items):
        return _pairs_in_table(pd.DataFrame(items))
    return [pair for item in items for pair in (item.items() if isinstance(item, Mapping) else [(item, "")])]


def _pairs_in_table(table: pd.DataFrame) -> list[tuple[Any, Any]]:
    table = table.fillna("")
    table = table[table.map(lambda cell: bool(str(cell).strip())).any(axis=1)]
    if table.empty:
        return []
    definitions = _columns(table, _OF_DESCRIPTIONS)
    others = [column for column in table if column not in definitions]
    if not others:
        raise InputError('The codebook has descriptions, and no column "code".')
    code, *more_names = _columns(table, _OF_CODES) or others[:1]
    are_numbered = pd.to_numeric(table[code], errors="coerce").notna().all()
    names = [column for column in more_names if _folded(column) != "id"][:1] if are_numbered else []
    described_by = names + definitions
    if not described_by:
        described_by = [column for column in others if column != code and column not in _columns(table, _OF_EXAMPLES)]
        if len(described_by) > 1:
            raise InputError(f'The codebook has the columns {list(table)}. Head one of them "description".')
    texts = table[described_by + _columns(table, _OF_EXAMPLES)].to_numpy().tolist()
    return list(zip(table[code], texts, strict=True))


def _columns(table: pd.DataFrame, headings: Iterable[str]) -> list[Any]:
    return [column for heading in headings for column in table if _folded(column) == heading]


def _folded(heading: Any) -> str:
    return " ".join(str(heading).casefold().replace("_", " ").split())


def _as_code(code: Any) -> Any:
    if not pd.api.types.is_scalar(code) or pd.isna(code) or not str(code).strip():
        raise InputError(f"Each code in the codebook must be a name or a number, and one is {code!r:.60}.")
    return code if type(code) is int else name_of(code).strip()


def _as_description(code: Any, text: Any) -> str:
    """Several texts, such as a definition and examples, become one."""
    if isinstance(text, Mapping):
        parts = [each for heading, each in text.items() if _folded(heading) in _OF_DESCRIPTIONS + _OF_EXAMPLES]
        if not parts:
            raise InputError(f"In the codebook, {code!r} has {list(text)} under it. List each code at the top level.")
        text = parts
    if isinstance(text, list | tuple):
        flat = [each for part in text for each in (part if isinstance(part, list | tuple) else [part])]
        if not all(map(pd.api.types.is_scalar, flat)):
            raise InputError(f"In the codebook, {code!r} has codes under it. List each code at the top level.")
        return "; ".join(filter(None, (_as_description(code, each) for each in flat)))
    return "" if pd.isna(text) is True else " ".join(str(text).split())
