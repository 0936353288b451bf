"""What the bag-of-words formats share: the vocabulary file, and the checks on sizes and counts."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mmreg.data.readers.files import open_text, plain_name
from mmreg.errors import InputError

MAX_COUNT = 2**31 - 1
MAX_UNUSED = 1_000_000


class Bags(NamedTuple):
    counts: sparse.csr_array
    vocabulary: list[str]
    labels: list[str] | None = None


def vocabulary_beside(path: Path) -> Path | None:
    name = plain_name(path)
    stem = Path(name).stem
    usual = [f"{name}.vocab", f"{stem}.vocab", f"{stem}.vocab.txt", f"{stem}.tokens"]
    if name.startswith("docword."):
        usual.insert(0, name.replace("docword", "vocab", 1))
    if name.endswith(".dat"):
        usual.append("vocab.txt")
    candidates = (path.with_name(name + ending) for name in usual for ending in ("", ".gz"))
    return next((file for file in candidates if file.is_file()), None)


def read_vocabulary(path: Path, encoding: str) -> list[str]:
    with open_text(path, encoding) as stream:
        words = [line.strip() for line in stream.read().rstrip().split("\n")]
    first_line: dict[str, int] = {}
    for number, word in enumerate(words, 1):
        if not word or first_line.setdefault(word, number) != number:
            fault = f"repeats {word!r}" if word else "is empty"
            raise InputError(f"{path}, line {number} {fault}. A vocabulary has one new word on each line.")
    return words


def require_plausible(path: Path, size: int, what: str, n_entries: int) -> None:
    """Keeps memory in proportion to the file, whatever numbers it states."""
    if not 0 <= size <= n_entries + MAX_UNUSED:
        raise InputError(
            f"{path} claims {size:,} {what} but has {n_entries:,} entries. At most {MAX_UNUSED:,} more {what} than "
            "entries are accepted."
        )


def count_matrix(
    rows: np.ndarray, words: np.ndarray, counts: np.ndarray, shape: tuple[int, int], describe: Callable[[int], str]
) -> sparse.csr_array:
    """Sums repeated entries. `describe` names the place of the entry at a position, for errors."""
    unfit = ~((counts >= 0) & (counts <= MAX_COUNT) & (counts == np.floor(counts)))
    if unfit.any():
        entry = int(unfit.argmax())
        raise InputError(
            f"{describe(entry)}: the count {counts[entry]:g} is not a whole number from 0 to {MAX_COUNT:,}. "
            "Topic models need raw counts, not weights such as tf-idf."
        )
    matrix = sparse.csr_array((counts.astype(np.int64), (rows.astype(np.int32), words.astype(np.int32))), shape=shape)
    if matrix.data.max(initial=0) > MAX_COUNT:
        raise InputError(f"{describe(int(counts.argmax()))}: a word's counts add up to more than {MAX_COUNT:,}.")
    matrix.eliminate_zeros()
    return matrix.astype(np.int32)
