"""Reads `data.metadata`, and the `data.*` settings that stand for the inputs which plugins declare."""

import json
import warnings
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.app.columns import column, columns_of
from mmreg.app.config import SECTIONS, Config, as_list, input_settings, setting_names
from mmreg.app.datasets.links import LINK_SETTINGS, LinkReader
from mmreg.app.datasets.metadata import Metadata
from mmreg.app.datasets.vector_files import VectorFile, vectors_in
from mmreg.data.column_types import holds_codes, holds_versions
from mmreg.data.corpus import Corpus
from mmreg.data.inputs import Column, Input, Links, Lists, Table, Vectors
from mmreg.data.numerals import is_number, parse_numbers
from mmreg.data.readers import CorpusFile
from mmreg.data.readers.table import find_column
from mmreg.data.tally import JoinedTokens
from mmreg.errors import InputError, MmregWarning, PluginError
from mmreg.estimator.model import Model
from mmreg.settings import is_auto

_MOST_COLUMNS_LISTED = 30


class InputFiles:
    """Gives a corpus, or each batch of one, its further columns and its inputs. Call `finish` after the last.

    `fitted` is the model that the documents are new to, unless they are read for a fit.
    """

    def __init__(self, settings: Config, declared: Mapping[str, Input], fitted: Model | None = None) -> None:
        # A graph's file of node labels is no setting of documents, so an input of theirs may have its name.
        taken = declared.keys() & set(setting_names(*SECTIONS["data"])) - {"labels"}
        if taken:
            raise PluginError(f"An input can't be called {min(taken)}, since data.{min(taken)} has another meaning.")
        for name in input_settings(settings).keys() - declared.keys():
            warnings.warn(f"data.{name} is set, but nothing that is selected reads it.", MmregWarning, stacklevel=2)
        if settings["metadata"] is None and not is_auto(settings["metadata_id"]):
            raise InputError("data.metadata_id doesn't apply: data.metadata isn't set.")
        self._settings = settings
        self._declared = declared
        self._fitted = fitted
        self._metadata = None if settings["metadata"] is None else Metadata(settings)
        self._vector_files: dict[str, VectorFile] = {}
        self._link_readers: dict[str, LinkReader] = {}

    def settings_in_use(self) -> list[str]:
        return [*self._declared, *LINK_SETTINGS] if self._has_links() else list(self._declared)

    def without_joined(self, source: CorpusFile) -> CorpusFile:
        """The same file, without the settings that are meant for the metadata or the links."""
        if self._has_links() and not str(source.text).isdecimal():
            source = replace(source, header="auto")
        if source.path and not source.uses("quote") and (self._metadata or self._has_links()):
            source = replace(source, quote="auto")
        if self._metadata and self._metadata.target is not None:
            source = replace(source, target=None)
        is_matrix = source.path and source.holds_counts() and source.format != "counts"
        if self._metadata and self._metadata.key is not None and is_matrix:
            source = replace(source, id=None)
        return source

    def join(self, corpus: Corpus) -> Corpus:
        """The corpus with the metadata's columns."""
        return self._metadata.join(corpus) if self._metadata else corpus

    def read(self, corpus: Corpus, in_order: bool = True) -> dict[str, Any]:
        """These rows' inputs by name. Rows that aren't `in_order`, as nodes aren't, take no file that lacks ids."""
        inputs = {}
        for name, kind in self._declared.items():
            source = self._source_of(kind, corpus)
            if source is None:
                continue
            is_file = isinstance(source, str) and not _has_column(corpus, source)
            if isinstance(kind, Links):
                inputs[name] = self._links(corpus, name, None if is_file else as_list(source))
            elif isinstance(kind, Vectors) and is_file:
                inputs[name] = self._vectors(corpus, name, in_order)
            else:
                categories = self._fitted.recipe_.categories if self._fitted else ()
                inputs[name] = _from_columns(corpus, kind, as_list(source), categories)
        return inputs

    def finish(self) -> None:
        if self._metadata:
            self._metadata.finish()
        for file in self._vector_files.values():
            file.finish()
        for reader in self._link_readers.values():
            reader.finish()

    def _has_links(self) -> bool:
        return any(isinstance(kind, Links) and self._settings.get(name) for name, kind in self._declared.items())

    def _source_of(self, kind: Input, corpus: Corpus) -> Any:
        """The file, column or columns that hold an input. A required one is by default the column of its name."""
        source = self._settings.get(kind.name)
        if isinstance(kind, Column) and kind.column is not None:
            if source not in (None, kind.column):
                raise InputError(f"data.{kind.name} is {source!r}, but a plugin's column is {kind.column!r}. Set one.")
            # New documents need not have what only a fit requires.
            is_needed = kind.required is True or self._fitted is None
            source = kind.column if is_needed or _has_columns(corpus, as_list(kind.column)) else None
        if isinstance(kind, Table) and kind.columns is not None:
            if source is not None:
                raise InputError(f"data.{kind.name} doesn't apply: the formula names its columns already.")
            source = list(kind.columns)
            _require_columns(corpus, source)
        if source is None and isinstance(kind, Column):
            return next((names for names in kind.usual_columns() if _has_columns(corpus, names)), None)
        if source is None and kind.required and _has_column(corpus, kind.name):
            return kind.name
        return source

    def _vectors(self, corpus: Corpus, name: str, in_order: bool) -> np.ndarray:
        if name not in self._vector_files:
            self._vector_files[name] = VectorFile(name, self._settings)
        if not in_order and not self._vector_files[name].has_ids:
            raise InputError(f"Nodes have no fixed order, so data.{name} needs ids, or columns of data.metadata.")
        return self._vector_files[name].read(corpus)

    def _links(self, corpus: Corpus, name: str, columns: list[str] | None) -> sparse.csr_array:
        if name not in self._link_readers:
            self._link_readers[name] = LinkReader(name, self._settings, self._fitted)
        reader = self._link_readers[name]
        if columns is None:
            return reader.from_file(corpus)
        kind = Lists(name)
        return reader.from_lists(corpus, kind.convert(_from_columns(corpus, kind, columns)))


def categories_among(inputs: Mapping[str, Any]) -> list[str]:
    """The columns of the tables in `InputFiles.read`'s result that don't hold numbers."""
    tables = [each for each in inputs.values() if isinstance(each, pd.DataFrame)]
    return [name for table in tables for name, cells in table.items() if cells.dtype == object]


def _has_column(corpus: Corpus, name: str) -> bool:
    return find_column(list(columns_of(corpus)), name) is not None


def _has_columns(corpus: Corpus, names: list[str]) -> bool:
    return all(_has_column(corpus, name) for name in names)


def _require_columns(corpus: Corpus, names: list[str]) -> None:
    for name in names:
        if not _has_column(corpus, name):
            found = ", ".join(map(repr, list(columns_of(corpus))[:_MOST_COLUMNS_LISTED]))
            raise InputError(f"The model reads the column {name!r}, and {corpus.name} has only {found}.")


def _from_columns(corpus: Corpus, kind: Input, names: list[str], categories: Collection[str] = ()) -> Any:
    columns = {name: column(corpus, name, f"data.{kind.name}") for name in names}
    if isinstance(kind, Table):
        return pd.DataFrame(
            {name: _covariate(name, cells, corpus, name in categories) for name, cells in columns.items()}
        )
    if isinstance(kind, Vectors) and columns:
        return vectors_in(columns, corpus.decimal, corpus.semicolons)
    if isinstance(kind, Column) and len(columns) > 1:
        return pd.DataFrame({name: corpus.categories(cells) for name, cells in columns.items()}, dtype=object)
    if len(columns) != 1:
        raise InputError(f"data.{kind.name} must name one column, not {names}.")
    [(name, cells)] = columns.items()
    if not isinstance(kind, Column):
        return np.fromiter(map(listed, cells), object)
    pairs = zip(cells, corpus.classes(cells, name), strict=True)
    return np.fromiter((listed(cell) if isinstance(cell, JoinedTokens) else name for cell, name in pairs), object)


def _covariate(name: str, cells: list[str], corpus: Corpus, held_categories: bool) -> Any:
    """Numbers, or else categories. Unix times stay numbers, as Python and the logged model get them."""
    categories = corpus.categories(cells)
    present = {cell for cell in categories if cell is not None}
    are_names = held_categories or holds_versions(present, name) or holds_codes(present, name)
    if are_names or not all(map(is_number, present)):
        return pd.Series(categories, dtype=object)
    return parse_numbers(categories, corpus.decimal, corpus.semicolons, lambda _: f"The column {name!r}")


def listed(cell: str) -> Any:
    """A cell that was a list in its file, as that list again."""
    if isinstance(cell, JoinedTokens):
        return cell.tokens
    try:
        return json.loads(cell) if cell.startswith("[") else cell
    except ValueError:
        return cell
