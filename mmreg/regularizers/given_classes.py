"""Reads the column of codes that `labels` is given, as its writer meant it."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mmreg.plugins import Column, InputError, MmregWarning, lone_class_warning, number_classes, require_choice, unify

_MEANINGS_OF_MINUS_ONE = ("auto", "uncoded", "class")
_BETWEEN_CODES = re.compile(r"[;,|/+&\n]|(?<=\d) +(?=\d)")
_AROUND_A_CODE = " \t\r'\"[](){}"


@dataclass(frozen=True)
class GivenClasses(Column):
    """Gives an object array with each document's class, in one spelling, and None where it isn't coded."""

    minus_one: str = "auto"

    def convert(self, value: Any, training: Any) -> np.ndarray:
        require_choice("minus_one", self.minus_one, _MEANINGS_OF_MINUS_ONE)
        cells = unify(_plain(cell) for cell in super().convert(value, training))
        labels = np.fromiter(cells, object)
        numbers = np.asarray(pd.to_numeric(labels, errors="coerce"), float)
        is_minus_one = numbers == -1
        if is_minus_one.any() and self._minus_one_is_uncoded(labels, numbers):
            labels[is_minus_one] = None
        codes, classes = number_classes(labels)
        _refuse_several_codes([name for name in classes if isinstance(name, str)])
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


def _refuse_several_codes(classes: Sequence[str]) -> None:
    """A separator alone proves nothing, as in "Health, safety" or "Billing/Refund". What the other cells hold does."""
    parts_of = {name: _parts(name) for name in classes}
    places = defaultdict(list)  # by part: where it stands in each class that has it
    for parts in parts_of.values():
        for position, part in enumerate(parts):
            places[part].append(position)
    alone = {parts[0] for parts in parts_of.values() if len(parts) == 1}
    codes = alone | {part for part, positions in places.items() if len(set(positions)) > 1}
    for name, parts in parts_of.items():
        is_written_as_list = name.startswith("[") and name.endswith("]") and ("'" in name or '"' in name)
        shares_a_part = any(len(places[part]) > 1 for part in parts)
        if len(parts) > 1 and (is_written_as_list or codes.issuperset(parts) or (";" in name and shares_a_part)):
            raise InputError(
                f"labels has {name!r}, which looks like several codes, and a document can have only one class. Keep "
                "its main code, or leave it uncoded. If this is one class, give it a name with no separator."
            )


def _parts(name: str) -> list[str]:
    parts = [part.strip(_AROUND_A_CODE) for part in _BETWEEN_CODES.split(name.casefold())]
    return [part for part in parts if part]
