"""Reads the column of codes that `labels` is given, as its writer meant it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mmreg.plugins import (
    Column,
    InputError,
    MmregWarning,
    is_auto,
    lone_class_warning,
    name_of,
    number_classes,
    require_choice,
    require_switch,
    respell,
    unify,
)
from mmreg.regularizers import given_codes
from mmreg.regularizers.given_codes import is_blank, is_list

_MEANINGS_OF_MINUS_ONE = ("auto", "uncoded", "class")


@dataclass(frozen=True)
class GivenClasses(Column):
    """Gives an object array with None where a document isn't coded, and otherwise its class, in one spelling.

    With a codebook, or where a document can have several codes or none, each coded one has a tuple of codes.
    """

    minus_one: str = "auto"
    codes: Sequence[Any] | None = None
    """The codebook's."""
    several: bool | str = "auto"
    wanted = "a code, or a list of codes,"

    def convert(self, value: Any, training: Any) -> np.ndarray:
        require_choice("minus_one", self.minus_one, _MEANINGS_OF_MINUS_ONE)
        require_switch("several", self.several, or_auto=True)
        cells = self._cells(value)
        if self.codes is not None:
            is_uncoded = self.minus_one != "class" and not {-1, "-1"} & set(self.codes)
            cells = [None if is_uncoded and not is_list(cell) and cell in (-1, "-1") else cell for cell in cells]
            return np.fromiter(given_codes.in_codebook(cells, self.codes), object)
        may_split = is_auto(self.several) or bool(self.several)
        separators = given_codes.separators_in({cell for cell in cells if isinstance(cell, str)}) if may_split else []
        if separators or any(map(is_list, cells)) or (may_split and not is_auto(self.several)):
            cells = [None if not is_list(cell) and cell in (-1, "-1") else cell for cell in cells]
            return np.fromiter(given_codes.without_codebook(cells, separators), object)
        return self._classes(unify(cells), training)

    def usual_columns(self) -> list[list[str]]:
        return [[self.name]] if self.codes is None else [[self.name], self.choices()]

    def choices(self) -> list[str]:
        return [name_of(code) for code in self.codes or ()]

    def _cells(self, value: Any) -> list[Any]:
        """A value, a list or None for each document."""
        if not isinstance(value, pd.DataFrame) and getattr(value, "ndim", 1) == 2:
            value = self._as_table(value)
        if isinstance(value, pd.DataFrame):
            value = self._chosen_columns(value)
        has_lone_code = self.codes is not None and len(self.codes) == 1 and not isinstance(value, pd.DataFrame)
        if has_lone_code and self.codes and given_codes.are_ticks(value):
            value = pd.DataFrame({self.codes[0]: list(value)})
        if isinstance(value, pd.DataFrame):
            if self.codes is not None:
                given_codes.require_known_columns(value, self.codes)
            return given_codes.from_ticks(value)
        cells = [None if is_blank(cell) else _plain(cell) for cell in value]
        if self.codes is not None:
            given_codes.refuse_rows_of_ticks(cells, self.codes)
        return cells

    def _chosen_columns(self, table: pd.DataFrame) -> pd.DataFrame | pd.Series:
        if self.column is None:
            return table
        names = [self.column] if isinstance(self.column, str) else list(self.column)
        found = respell(names, table.columns)
        if lacking := [name for name in found if name not in table]:
            raise InputError(f"labels has no column {lacking[0]!r}. It has {list(table.columns)}.")
        return table[found[0]] if len(found) == 1 else table[found]

    def _as_table(self, matrix: Any) -> pd.DataFrame | pd.Series:
        """A matrix of ticks has the codebook's codes as its columns, or else their numbers."""
        table = pd.DataFrame(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
        if self.codes is not None and len(self.codes) == table.shape[1]:
            return table.set_axis(list(self.codes), axis=1)
        if table.shape[1] == 1:
            return table[0]
        if self.codes is not None:
            raise InputError(f"labels has {table.shape[1]:,} columns, and the codebook has {len(self.codes):,} codes.")
        return table

    def _classes(self, cells: list[Any], training: Any) -> np.ndarray:
        labels = np.fromiter(cells, object)
        numbers = np.asarray(pd.to_numeric(labels, errors="coerce"), float)
        is_minus_one = numbers == -1
        if is_minus_one.any() and self._minus_one_is_uncoded(labels, numbers):
            labels[is_minus_one] = None
        codes, classes = number_classes(labels)
        _require_two_classes(classes)
        message = lone_class_warning(codes, classes)
        if message:
            if len(training.positions) == training.n_all:
                raise InputError(message)
            warnings.warn(message, MmregWarning, stacklevel=2)  # a fold may have held the others out
        return labels

    def _minus_one_is_uncoded(self, labels: np.ndarray, numbers: np.ndarray) -> bool:
        """-1 is scikit-learn's mark for a row with no class, and also the low end of many scales."""
        if self.minus_one != "auto":
            return self.minus_one == "uncoded"
        is_blank = pd.isna(labels)
        others = numbers[~is_blank & (numbers != -1)]  # NaN for a class that has a name
        if (others < 0).any() or (others == 1).all():  # as in -2 to 2, or -1 and 1
            return False
        could_be_a_scale = bool((others <= 1).all())
        has_blanks = bool(is_blank.any())  # which are then the mark for a row with no class
        if could_be_a_scale and has_blanks:
            return False
        if not could_be_a_scale and not has_blanks:
            return True
        raise InputError(
            f"{np.sum(numbers == -1):,} of the {len(labels):,} labels are -1, which could be a class, such as "
            'negative, or mean that the document isn\'t coded. Say which: Labels(minus_one="class") or "uncoded", '
            "or on the command line regularizer.labels.minus_one=class or uncoded."
        )


def _plain(cell: Any) -> Any:
    """A Python value, and 2 for 2.0."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return cell


def _require_two_classes(classes: Sequence[Any]) -> None:
    if len(classes) < 2:
        found = f"only the class {classes[0]!r}" if classes else "no class for any document"
        raise InputError(f"labels has {found}. Code a few documents of at least two classes, such as one for the rest.")
