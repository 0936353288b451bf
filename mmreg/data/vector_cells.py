"""A vector in one cell of a table, as JSON, NumPy, PyTorch, R and PostgreSQL print it."""

import re
from collections.abc import Sequence

import numpy as np

from mmreg.data.numerals import is_missing, is_number
from mmreg.errors import InputError

# All but the numbers: array([...], dtype=float32), tensor([...]), np.float32(...), c(...) and {...}.
_WRAPPING = re.compile(r"\b(dtype|device|shape|grad_fn)=.*|\b[A-Za-z][\w.]*\(|[\[\](){},;'\"]", re.DOTALL)
_ADVICE = "Save the vectors with numpy.save, and name that .npy file."


def parse_vectors(cells: Sequence[str], name: str) -> np.ndarray | None:
    """Rows × width for the column `name`. None if its cells are single numbers, and not vectors."""
    if all(is_missing(cell) or is_number(cell) for cell in cells):
        return None
    vectors = [_vector(cell, f"The column {name!r}, row {row}") for row, cell in enumerate(cells, 1)]
    for row, vector in enumerate(vectors, 1):
        if len(vector) != len(vectors[0]):
            raise InputError(
                f"The column {name!r}, row {row} has {len(vector):,} numbers, and row 1 has {len(vectors[0]):,}. "
                "All vectors need one length."
            )
    return np.array(vectors)


def _vector(cell: str, place: str) -> np.ndarray:
    if is_missing(cell):
        raise InputError(f"{place} has no vector. Every row needs one.")
    if "..." in cell or "…" in cell:
        raise InputError(f"{place} was printed with ... in place of most of its numbers. {_ADVICE}")
    if cell.count("[") != cell.count("]"):
        raise InputError(f"{place} is cut off, as a spreadsheet cuts a long cell. {_ADVICE}")
    try:
        return np.array(_WRAPPING.sub(" ", cell).split(), dtype=float)
    except ValueError:
        raise InputError(f"{place}: {cell[:60]!r} is not a list of numbers. {_ADVICE}") from None
