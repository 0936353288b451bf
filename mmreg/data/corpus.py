"""Documents with their ids, targets and other columns, exactly as a file gave them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from mmreg.data.categories import as_categories, as_classes
from mmreg.data.column_types import typed_cells
from mmreg.data.inputs import take
from mmreg.data.numerals import is_number, parse_numbers
from mmreg.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """One row per document. `documents` holds texts, or a CSR count matrix whose columns are `vocabulary`."""

    ids: list[str]
    documents: list[str] | sparse.csr_array
    vocabulary: list[str] | None = None
    labels: list[str | None] | None = None
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    name: str = "corpus"
    target_name: str = "label"
    """The target's column as the file spells it or, without labels, the name that was looked for."""
    decimal: str = "auto"
    semicolons: bool = False
    """Whether semicolons separated the file's cells. If they did, 1.234 may mean 1234."""
    row_numbers: list[int] | None = None
    """Where each row stood in the input; 1, 2, ... if None."""
    id_column: str | None = "id"
    """The column that gave the ids, as the file spells it. None if the ids are row numbers."""
    text_column: str | None = "text"
    """The column that gave the texts, as the file spells it. None if the file holds counts."""

    def __post_init__(self) -> None:
        n_documents = len(self.documents) if isinstance(self.documents, list) else self.documents.shape[0]
        if n_documents != len(self) or (self.labels is not None and len(self.labels) != len(self)):
            raise InputError(f"{self.name} needs one id, one document and at most one label in each row.")

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Corpus {self.name!r}: {len(self):,} documents>"

    @property
    def target_column(self) -> str | None:
        """The column that gave the labels, as the file spells it. None if there are no labels."""
        return None if self.labels is None else self.target_name

    def values(self, cells: Sequence[str | None], name: str, *, dated: bool = False) -> pd.Series:
        """What the cells of the column `name` mean: floats, dates, or else categories, with None for missing ones.

        Amounts such as $1,200 are numbers. Versions, ZIP codes and ids are categories. Numbers such as Unix times are
        dates if the column's name suggests so, or if the caller expects dates and says so with `dated`.
        """
        return typed_cells(self.categories(cells), name, self.decimal, self.semicolons, dated)

    def categories(self, cells: Sequence[str | None]) -> list[str | None]:
        """A column's cells as groups, in one spelling each, with None for missing ones."""
        return as_categories(cells, na_is_missing="NA" in cells and self._has_na_among_numbers())

    def classes(self, cells: Sequence[str | None], name: str) -> list[str | None]:
        """`categories` for a column that a model learns from. Where NA could mean "not coded", it is refused."""
        return as_classes(cells, name, na_is_missing="NA" in cells and self._has_na_among_numbers())

    def numeric_target(self) -> np.ndarray:
        """The target as floats, NaN where it is missing."""
        if self.labels is None:
            choices = f" Set target to one of: {', '.join(self.columns)}." if len(self.columns.columns) else ""
            raise InputError(f"{self.name} has no target column {self.target_name!r}.{choices}")
        return parse_numbers(self.labels, self.decimal, self.semicolons, self._describe_target)

    def take(self, rows: ArrayLike | slice) -> "Corpus":
        """The rows that positions, a boolean mask or a slice select."""
        selection = rows if isinstance(rows, slice) else np.asarray(rows, dtype=None if np.size(rows) else int)
        positions = np.arange(len(self))[selection]

        def pick(values: Any) -> Any:
            return take(values if isinstance(values, list) or sparse.issparse(values) else list(values), positions)

        return replace(
            self,
            ids=pick(self.ids),
            documents=pick(self.documents),
            labels=None if self.labels is None else pick(self.labels),
            columns=self.columns.reindex(positions).reset_index(drop=True),
            row_numbers=pick(self.row_numbers or range(1, len(self) + 1)),
        )

    def digest(self) -> str:
        """A fingerprint of the ids, documents and labels, whatever file they came from."""
        digest = hashlib.sha256(json.dumps([self.ids, self.labels, self.vocabulary]).encode())
        if isinstance(self.documents, list):
            for text in self.documents:
                digest.update(json.dumps(text).encode())
        else:
            counts = self.documents.sorted_indices()
            for part in (counts.indptr, counts.indices, counts.data):
                digest.update(part.astype("<i8").tobytes())
        return digest.hexdigest()[:16]

    def _has_na_among_numbers(self) -> bool:
        """Whether the file shows that its writer, such as R, puts NA for a missing value."""
        for cells in [self.labels or [], *self.columns.to_numpy().T]:
            distinct = set(cells)
            others = distinct - {"NA"}
            if "NA" in distinct and others and all(isinstance(cell, str) and is_number(cell) for cell in others):
                return True
        return False

    def _describe_target(self, position: int) -> str:
        number = self.row_numbers[position] if self.row_numbers else position + 1
        known_as = "" if self.ids[position] == str(number) else f" (id {self.ids[position]!r})"
        return f"{self.name}, row {number}{known_as}, target column {self.target_name!r}"
