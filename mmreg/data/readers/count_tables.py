"""A wide table of counts: a row for each document and a column for each word."""

from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from mmreg.data.numerals import parse_numbers
from mmreg.data.readers.counts import Bags, count_matrix, merge_repeats
from mmreg.data.readers.table import Table
from mmreg.errors import InputError


def read_count_rows(
    path: Path, table: Table, rows: Iterable[tuple[int, list[str]]], others: dict[str, int], decimal: str
) -> dict[str, Any] | None:
    """The fields of a Corpus for these numbered rows, if there are any. `others` places the ids and the labels."""
    columns = [at for at, name in enumerate(table.columns) if name and at not in others.values()]
    fields: dict[str, list[str]] = {field: [] for field in others}
    numbers = []
    lengths = []
    words = array("i")
    cells = list[str]()
    for number, row in rows:
        used = [word for word, at in enumerate(columns) if row[at] not in ("0", "")]
        numbers.append(number)
        lengths.append(len(used))
        words.extend(used)
        cells.extend(row[columns[word]] for word in used)
        for field, at in others.items():
            fields[field].append(row[at])
    if not numbers:
        return None
    vocabulary = [table.columns[at] for at in columns]
    documents = np.repeat(np.arange(len(numbers)), lengths)

    def describe(entry: int) -> str:
        return f"{path}, row {numbers[documents[entry]]}, column {vocabulary[words[entry]]!r}"

    try:
        counts = np.nan_to_num(parse_numbers(cells, decimal, table.semicolons, describe))
    except InputError as error:
        raise InputError(f"{error} Every column but those that id and target name must hold counts.") from None
    matrix = count_matrix(documents, np.asarray(words), counts, (len(numbers), len(columns)), describe)
    bags = merge_repeats(path, Bags(matrix, vocabulary))
    return {"documents": bags.counts, "vocabulary": bags.vocabulary, **fields}
