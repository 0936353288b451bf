"""`data.metadata`: a table whose columns join those of the documents or nodes."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from mmreg.app.config import Config
from mmreg.app.datasets.row_matching import RowsById, RowsInOrder, loose_id
from mmreg.data.categories import unify
from mmreg.data.corpus import Corpus
from mmreg.data.readers import CorpusFile
from mmreg.data.readers.files import existing
from mmreg.data.readers.table import find_column, missing_column
from mmreg.errors import InputError
from mmreg.settings import is_auto

_OWNER = "data.metadata"
_BY_ROW = "If its rows are the documents' in the same order, set data.metadata_id=null."
_MOST_COMPARED = 200  # rows, to tell whether two columns hold the same ids
_FEWEST_COMPARED = 20  # fewer distinct numbers, such as ages, could be among the ids by chance


class Metadata:
    """Joins the table to a corpus, or to each batch of one in turn. Call `finish` after the last."""

    def __init__(self, settings: Config) -> None:
        self._choice = settings["metadata_id"]
        is_chosen = self._choice is not None and not is_auto(self._choice)
        key_name = self._choice if is_chosen else settings["id"]
        path = str(existing(settings["metadata"], _OWNER))
        self._table = CorpusFile(path=path, id=key_name, encoding=settings["encoding"], quote=settings["quote"]).table()
        self.key = self._column(key_name)
        """The table's column of ids, if it has one."""
        self.target = self._column(settings["target"])
        """The table's column of targets, if it has one."""
        if is_chosen and self.key is None:
            raise missing_column(path, "data.metadata_id", key_name, list(self._table.columns))
        self._rows: RowsById | RowsInOrder | None = None

    def join(self, corpus: Corpus) -> Corpus:
        if self._rows is None:
            self._rows = self._matching_for(corpus)
        rows = self._table.iloc[self._rows.rows_of(corpus)].reset_index(drop=True)
        if self.key is not None and corpus.id_column is None:
            corpus = replace(corpus, ids=rows[self.key].str.strip().tolist(), id_column=self.key)
        if self.target is not None:
            labels = unify(cell.strip() or None for cell in rows[self.target])
            corpus = replace(corpus, labels=labels, target_name=self.target)
        rows = rows.drop(columns=[name for name in (self.key, self.target) if name is not None])
        return replace(corpus, columns=pd.concat([corpus.columns, rows], axis=1))

    def finish(self) -> None:
        if isinstance(self._rows, RowsInOrder):
            self._rows.finish()

    def _column(self, name: str | None) -> str | None:
        position = find_column(list(self._table.columns), name)
        return None if position is None else self._table.columns[position]

    def _matching_for(self, corpus: Corpus) -> RowsById | RowsInOrder:
        for name in self._table.columns.intersection(corpus.columns.columns):
            if name != self.key:
                raise InputError(
                    f"Both {corpus.name} and {_OWNER} have a column {name!r}. If it identifies the rows, set "
                    f"data.id={name}. Otherwise rename one."
                )
        if self._choice is None:
            return RowsInOrder(len(self._table), _OWNER)
        if corpus.id_column is None and is_auto(self._choice):
            self._refuse_hidden_key(corpus)
            return RowsInOrder(len(self._table), _OWNER)
        if self.key is None:
            likely = self._column_holding(corpus.ids) or "its column of ids"
            raise InputError(
                f"{corpus.name} has ids, but {_OWNER} has no column {corpus.id_column!r} to match them with. "
                f"Set data.metadata_id to {likely}. {_BY_ROW}"
            )
        return RowsById(self._table[self.key].tolist(), _OWNER)

    def _refuse_hidden_key(self, corpus: Corpus) -> None:
        """Refuse to go by position where the files plainly share ids that put the rows in another order."""
        if len(corpus) >= min(_FEWEST_COMPARED, len(self._table)):
            for name, cells in corpus.columns.items():
                other = self._column_holding(cells.tolist())
                if other is not None and not self._starts_with(other, cells.tolist()):
                    raise InputError(
                        f"The column {name!r} of {corpus.name} and {other!r} of {_OWNER} seem to hold the same ids, in "
                        f"another order. To match by them, set data.id={name} data.metadata_id={other}. {_BY_ROW}"
                    )
        if self.key is None or corpus.vocabulary is not None:  # a matrix has no other place for its ids
            return
        numbers = [str(row) for row in range(1, len(self._table) + 1)]
        ids = [loose_id(cell) for cell in self._table[self.key]]
        if ids != numbers and set(ids) == set(numbers):
            raise InputError(
                f"{corpus.name} has no ids, and those of {_OWNER} could be its row numbers in another order. If they "
                f"are, set data.metadata_id={self.key}. {_BY_ROW}"
            )

    def _column_holding(self, cells: Sequence[str]) -> str | None:
        """The table's first column of distinct values that has most of these cells, if they are distinct too."""
        sample = [loose_id(cell) for cell in cells[:_MOST_COMPARED]]
        wanted = set(sample)
        if len(wanted) < len(sample):
            return None
        for name, column in self._table.items():
            if column.is_unique and 2 * len(wanted.intersection(map(loose_id, column))) > len(wanted):
                return str(name)
        return None

    def _starts_with(self, name: str, cells: Sequence[str]) -> bool:
        pairs = zip(self._table[name], cells, strict=False)
        return all(loose_id(own) == loose_id(other) for own, other in pairs)
