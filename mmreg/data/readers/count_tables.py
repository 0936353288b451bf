"""A wide table of counts: a row for each document and a column for each word."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from mmreg.data.numerals import parse_numbers
from mmreg.data.readers.counts import Bags, count_matrix, merge_repeats
from mmreg.data.readers.table import Table
from mmreg.errors import InputError


def read_count_table(
    path: Path, table: Table, others: list[int], decimal: str, size: int | None
) -> Iterator[tuple[Bags, dict[int, list[str]]]]:
    """For each batch of `size` rows: its counts, and its cells at the positions `others`, which hold no words."""
    numbered_rows = enumerate(table.rows, 1)
    while True:
        batch = _Batch(table.columns, others)
        batch.add(islice(numbered_rows, size))
        if not batch.row_numbers:
            return
        yield batch.bags(path, decimal, table.semicolons), batch.other_cells


class _Batch:
    """Keeps only the cells that aren't 0, since a wide table's rows wouldn't fit in memory."""

    def __init__(self, names: list[str], others: list[int]) -> None:
        self.row_numbers: list[int] = []
        self.other_cells: dict[int, list[str]] = {position: [] for position in others}
        self._positions = [position for position, name in enumerate(names) if name and position not in others]
        self._vocabulary = [names[position] for position in self._positions]
        self._lengths: list[int] = []
        self._words = array("i")
        self._cells: list[str] = []

    def add(self, numbered_rows: Iterable[tuple[int, list[str]]]) -> None:
        for number, row in numbered_rows:
            used = [word for word, position in enumerate(self._positions) if row[position] not in ("0", "")]
            self.row_numbers.append(number)
            self._lengths.append(len(used))
            self._words.extend(used)
            self._cells.extend(row[self._positions[word]] for word in used)
            for position, cells in self.other_cells.items():
                cells.append(row[position])

    def bags(self, path: Path, decimal: str, semicolons: bool) -> Bags:
        documents = np.repeat(np.arange(len(self.row_numbers)), self._lengths)

        def describe(entry: int) -> str:
            return f"{path}, row {self.row_numbers[documents[entry]]}, column {self._vocabulary[self._words[entry]]!r}"

        try:
            counts = np.nan_to_num(parse_numbers(self._cells, decimal, semicolons, describe))
        except InputError as error:
            raise InputError(f"{error} Every column but those that id and target name must hold counts.") from None
        shape = (len(self.row_numbers), len(self._vocabulary))
        matrix = count_matrix(documents, np.asarray(self._words), counts, shape, describe)
        return merge_repeats(path, Bags(matrix, self._vocabulary))
