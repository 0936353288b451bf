"""A file with a vector for each document: a .npy file in the documents' order, or a .npz file or a table with ids."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from mmreg.app.config import Config
from mmreg.app.datasets.row_matching import RowsById, RowsInOrder
from mmreg.data.corpus import Corpus
from mmreg.data.inputs import name_of
from mmreg.data.numerals import parse_numbers
from mmreg.data.readers import CorpusFile
from mmreg.data.readers.corpus_file import ENDINGS, TABLE_FORMATS
from mmreg.data.readers.files import existing, suffix
from mmreg.data.readers.table import find_column
from mmreg.data.vector_cells import parse_vectors
from mmreg.errors import InputError

_TABLE_ENDINGS = [ending for format in TABLE_FORMATS for ending in ENDINGS[format]]
_ADVICE = (
    "must be a .npy file of numbers, a .npz file as numpy.savez(path, ids=ids, vectors=vectors) writes it, a table "
    "of ids and vectors, or columns of the data or of data.metadata"
)


class VectorFile:
    """Gives a corpus, or each batch of one in turn, its vectors. Call `finish` after the last."""

    def __init__(self, name: str, settings: Config) -> None:
        owner = f"data.{name}"
        path = existing(settings[name], owner)
        try:
            self._vectors, ids = _read_table(path, settings) if suffix(path) in _TABLE_ENDINGS else _read_arrays(path)
        except (BadZipFile, EOFError, ValueError) as error:
            raise InputError(f"{owner} {_ADVICE}: {str(error).rstrip('.')}.") from None
        self._rows = RowsInOrder(len(self._vectors), owner) if ids is None else RowsById(ids, owner)
        self._owner = owner
        self.has_ids = ids is not None

    def read(self, corpus: Corpus) -> np.ndarray:
        if self.has_ids and corpus.id_column is None:
            raise InputError(f"{self._owner} has ids, and {corpus.name} has none to match them with. Set data.id.")
        return np.asarray(self._vectors[self._rows.rows_of(corpus)])

    def finish(self) -> None:
        if isinstance(self._rows, RowsInOrder):
            self._rows.finish()


def vectors_in(columns: dict[str, list[str]], decimal: str = "auto", semicolons: bool = False) -> np.ndarray:
    """Rows × width, from columns that hold a number or a whole vector in each cell."""
    parts = []
    for name, cells in columns.items():
        whole = parse_vectors(cells, name)
        parts.append(_numbers(name, cells, decimal, semicolons) if whole is None else whole)
    return np.column_stack(parts)


def _numbers(name: str, cells: list[str], decimal: str, semicolons: bool) -> np.ndarray:
    return parse_numbers(cells, decimal, semicolons, lambda _: f"The column {name!r}")


def _read_arrays(path: Path) -> tuple[np.ndarray, list[str] | None]:
    if suffix(path) != ".npz":
        return np.atleast_1d(np.lib.format.open_memmap(path, "r")), None
    with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
        arrays = dict(archive)
    ids = arrays.pop("ids", None)
    if ids is None or len(arrays) != 1:
        raise ValueError("it needs just two arrays, of which one is called ids")
    [vectors] = arrays.values()
    if ids.ndim != 1 or vectors.shape[:1] != ids.shape:
        raise ValueError(f"its ids have the shape {ids.shape}, and its vectors {vectors.shape}")
    return vectors, [each.decode() if isinstance(each, bytes) else name_of(each) for each in ids.tolist()]


def _read_table(path: Path, settings: Config) -> tuple[np.ndarray, list[str]]:
    """The vectors are the table's one other column, or else all its other columns of single numbers."""
    table = CorpusFile(path=str(path), id=settings["id"], encoding=settings["encoding"]).table()
    position = find_column(list(table.columns), settings["id"])
    if position is None or table.shape[1] < 2:
        raise ValueError(f"it needs the column {settings['id']!r}, as data.id says, beside the vectors")
    ids = table.pop(table.columns[position]).tolist()
    vectors = vectors_in(table.to_dict("list"))
    if table.shape[1] not in (1, vectors.shape[1]):
        raise ValueError("beside a column of whole vectors, it may have only the ids")
    return vectors, ids
