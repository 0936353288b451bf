"""Reads `data.metadata`, and the `data.*` settings that stand for the inputs which plugins declare."""

import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.app.columns import column, columns_of
from mmreg.app.config import SECTIONS, Config, as_list, input_settings, setting_names
from mmreg.data.corpus import Corpus
from mmreg.data.graph import Graph
from mmreg.data.inputs import Column, Input, Links, Lists, Table, Vectors
from mmreg.data.numerals import is_missing, parse_numbers
from mmreg.data.readers import CorpusFile, GraphFile
from mmreg.data.readers.files import existing
from mmreg.data.readers.table import find_column
from mmreg.data.tally import JoinedTokens
from mmreg.errors import InputError, MmregWarning, PluginError
from mmreg.estimator.recipe import digests_of

LINK_SETTINGS = ("directed", "weight", "header", "comments", "quote", "missing_weights", "which_network")
"""Those of a graph's settings that also say how to read a file of links between documents."""


class InputFiles:
    """Gives a corpus, or each batch of one, its further columns and its inputs. Call `finish` after the last."""

    def __init__(self, settings: Config, declared: Mapping[str, Input], are_new: bool = False) -> None:
        if taken := declared.keys() & set(setting_names(*SECTIONS["data"])) - {"labels"}:
            raise PluginError(f"An input can't be called {min(taken)}, since data.{min(taken)} has another meaning.")
        for name in input_settings(settings).keys() - declared.keys():
            warnings.warn(f"data.{name} is set, but nothing that is selected reads it.", MmregWarning, stacklevel=2)
        self._settings = settings
        self._declared = declared
        self._are_new = are_new
        self._metadata = None
        if settings["metadata"] is not None:
            path = str(existing(settings["metadata"], "data.metadata"))
            self._metadata = CorpusFile(path=path, encoding=settings["encoding"], quote=settings["quote"]).table()
        self._files: dict[str, Any] = {}
        self._lengths: dict[str, int] = {}  # of the files that go by position
        self._n_read = 0
        self._unknown_ids = dict[str, set[str]]()

    def settings_in_use(self) -> list[str]:
        has_links = any(isinstance(each, Links) and self._settings.get(name) for name, each in self._declared.items())
        return [*self._declared, *LINK_SETTINGS * has_links]

    def without_joined(self, source: CorpusFile) -> CorpusFile:
        """The same file, no longer asked for a target or ids that the metadata supplies."""
        source = source if self._metadata_column("target") is None else replace(source, target=None)
        if "header" in self.settings_in_use() and not str(source.text).isdecimal():
            source = replace(source, header="auto")  # it is meant for the links
        if (
            source.path
            and not source.uses("quote")
            and (self._metadata is not None or "quote" in self.settings_in_use())
        ):
            source = replace(source, quote="auto")
        return (
            replace(source, id=None)
            if self._metadata_column("id") and source.path and source.holds_counts() and source.format != "counts"
            else source
        )

    def join(self, corpus: Corpus, by_id: bool = False) -> Corpus:
        """The corpus with the metadata's columns: by id if both have ids, or else row by row."""
        self._n_read += len(corpus)
        if (table := self._metadata) is None:
            return corpus
        key = self._metadata_column("id")
        target = self._metadata_column("target")
        if repeated := table.columns.intersection(corpus.columns.columns).tolist():
            raise InputError(f"Both {corpus.name} and data.metadata have a column {repeated[0]!r}. Rename one.")
        ids = pd.Index([] if key is None else table[key].str.strip())
        is_numbered = corpus.ids == [str(row) for row in corpus.row_numbers or ()]
        if by_id and key is None:
            raise InputError("data.metadata needs a column of node ids. Set data.id to its name.")
        if by_id or (
            key is not None and (not is_numbered or (corpus.vocabulary is None and set(corpus.ids) <= set(ids)))
        ):
            rows = table.iloc[_positions(corpus.ids, ids, "data.metadata")]
        else:
            rows = table.iloc[self._by_position(corpus, len(table), "metadata")]
            corpus = corpus if key is None else replace(corpus, ids=rows[key].str.strip().tolist())
        if target is not None:
            labels = [cell.strip() or None for cell in rows[target]]
            corpus = replace(corpus, labels=labels, target_name=target)
        rows = rows.drop(columns=[name for name in (key, target) if name is not None]).reset_index(drop=True)
        return replace(corpus, columns=pd.concat([corpus.columns, rows], axis=1))

    def read(self, corpus: Corpus, link_ids: Sequence[str] | None = None, in_order: bool = True) -> dict[str, Any]:
        """These rows' inputs, with links to the digests `link_ids`."""
        inputs = {}
        columns = list(columns_of(corpus))
        for name, kind in self._declared.items():
            source = self._settings.get(name)
            if isinstance(kind, Column) and kind.column is not None:
                if source not in (None, kind.column):
                    raise InputError(f"data.{name} is {source!r}, but a plugin's column is {kind.column!r}. Set one.")
                # New documents need not have what only a fit requires.
                is_needed = kind.required is True or not self._are_new
                source = kind.column if is_needed or find_column(columns, kind.column) is not None else None
            if isinstance(kind, Table) and kind.columns is not None:
                if source is not None:
                    raise InputError(f"data.{name} doesn't apply: the formula names its columns already.")
                source = list(kind.columns)
                if lacking := [each for each in source if find_column(columns, each) is None]:
                    found = ", ".join(map(repr, columns[:30]))
                    raise InputError(f"The model reads the column {lacking[0]!r}, and {corpus.name} has only {found}.")
            if source is None and kind.required and find_column(columns, name) is not None:
                source = name
            if source is None:
                continue
            is_file = (
                isinstance(kind, Vectors | Links) and isinstance(source, str) and find_column(columns, source) is None
            )
            if isinstance(kind, Links):
                inputs[name] = self._links(
                    corpus, name, source, digests_of(corpus.ids) if link_ids is None else link_ids, is_file
                )
            elif is_file and not in_order:
                raise InputError(f"Nodes have no fixed order, so data.{name} must name columns of data.metadata.")
            else:
                inputs[name] = (
                    self._vector_file(corpus, name) if is_file else _from_columns(corpus, kind, as_list(source))
                )
        return inputs

    def finish(self, may_link_elsewhere: bool = False) -> None:
        for name, length in self._lengths.items():
            if length != self._n_read:
                raise InputError(f"data.{name} has {length:,} rows, but there are {self._n_read:,} documents.")
        for name, unknown in self._unknown_ids.items():
            if unknown and not may_link_elsewhere:
                shown = ", ".join(sorted(unknown)[:5])
                raise InputError(f"data.{name} has {len(unknown):,} id(s) that no document has, such as {shown}.")

    def _metadata_column(self, setting: str) -> str | None:
        names = [] if self._metadata is None else list(self._metadata.columns)
        return None if (at := find_column(names, self._settings[setting])) is None else names[at]

    def _by_position(self, corpus: Corpus, length: int, name: str) -> slice:
        self._lengths[name] = length
        if length < self._n_read:
            raise InputError(f"data.{name} has only {length:,} rows, and needs one for each document of {corpus.name}.")
        return slice(self._n_read - len(corpus), self._n_read)

    def _vector_file(self, corpus: Corpus, name: str) -> np.ndarray:
        path = existing(self._settings[name], f"data.{name}")
        try:
            vectors = np.lib.format.open_memmap(path, "r")
        except ValueError as error:
            raise InputError(
                f"data.{name} must be a .npy file of numbers, or name columns of the data or of data.metadata: {error}."
            ) from None
        return np.array(vectors[self._by_position(corpus, len(np.atleast_1d(vectors)), name)])

    def _links(
        self, corpus: Corpus, name: str, source: Any, link_ids: Sequence[str], is_file: bool
    ) -> sparse.csr_array:
        if not is_file:
            listed = (
                pd.Series(Lists(name).convert(_from_columns(corpus, Lists(name), as_list(source)))).explode().dropna()
            )
            rows = listed.index.to_numpy()
            targets = listed.to_numpy()
            weights = np.ones(len(listed))
            self._unknown_ids.setdefault(name, set()).update(targets)
        else:
            if name not in self._files:
                options = {setting: self._settings[setting] for setting in ("encoding", *LINK_SETTINGS)}
                graph: Graph = GraphFile(path=str(existing(source, f"data.{name}")), **options).read()
                self._files[name] = np.array(graph.nodes, object), graph.adjacency().tocoo()
                self._unknown_ids[name] = set(self._files[name][0])
            nodes, edges = self._files[name]
            rows = _positions(nodes, pd.Index(corpus.ids), corpus.name, may_lack=True)[edges.row]
            targets = nodes[edges.col]
            weights = edges.data
        unknown = list(self._unknown_ids[name] - {*corpus.ids})
        known = set(link_ids)
        self._unknown_ids[name] = {a for a, b in zip(unknown, digests_of(unknown), strict=True) if b not in known}
        columns = _positions(digests_of(targets), pd.Index(link_ids), corpus.name, may_lack=True)
        known = (rows >= 0) & (columns >= 0)
        return sparse.csr_array((weights[known], (rows[known], columns[known])), (len(corpus), len(link_ids)), float)


def _positions(wanted: Any, ids: pd.Index, owner: str, may_lack: bool = False) -> np.ndarray:
    if not ids.is_unique:
        raise InputError(f"{owner} has the id {ids[ids.duplicated()][0]!r} twice, so rows can't be matched by id.")
    positions = ids.get_indexer(wanted)
    if not may_lack and (positions < 0).any():
        raise InputError(f"{owner} has no row with the id {wanted[positions.argmin()]!r}.")
    return positions


def _from_columns(corpus: Corpus, kind: Input, names: list[str]) -> Any:
    cells = {name: column(corpus, name, f"data.{kind.name}") for name in names}

    def numbers(name: str, written: list[str]) -> np.ndarray:
        return parse_numbers(written, corpus.decimal, corpus.semicolons, lambda row: f"The column {name!r}")

    if isinstance(kind, Table):
        return pd.DataFrame({name: numbers_or_texts(cells[name], corpus) for name in names})
    first = [listed(cell) for cell in cells[names[0]]] if names else []
    if isinstance(kind, Vectors) and not any(isinstance(cell, list) for cell in first):
        return np.column_stack([numbers(name, cells[name]) for name in names])
    if len(names) != 1:
        raise InputError(f"data.{kind.name} must name one column, not {names}.")
    if isinstance(kind, Column):
        first = [None if is_missing(cell) else cell.strip() for cell in cells[names[0]]]
    return np.fromiter(first, object)


def numbers_or_texts(cells: list[str], corpus: Corpus) -> Any:
    try:
        return parse_numbers(cells, corpus.decimal, corpus.semicolons, str)
    except InputError:
        return [None if is_missing(cell) else cell.strip() for cell in cells]


def listed(cell: str) -> Any:
    """A cell that was a list in its file, as that list again."""
    if isinstance(cell, JoinedTokens):
        return cell.tokens
    try:
        return json.loads(cell) if cell.startswith("[") else cell
    except ValueError:
        return cell
