"""The loader of the MLflow model that a run logs, which predicts from raw text."""

from collections.abc import Hashable
from typing import Any

import pandas as pd

from mmreg.app.config import as_list
from mmreg.app.datasets.document_tables import coded_classes, predictions, share_columns
from mmreg.data.inputs import Column, Input, Table
from mmreg.data.readers.table import find_column
from mmreg.errors import InputError
from mmreg.estimator.storage import load


class _TextModel:
    def __init__(self, path: str) -> None:
        self._model = load(path)
        self._reading = self._model.recipe_.reading

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """From a list of texts, or a table with the columns that the model was fitted on. A text gets one row."""
        table = pd.DataFrame([model_input] if isinstance(model_input, str) else model_input)
        model = self._model
        text_column = self._text_column(table)
        inputs = {name: self._input(table.drop(columns=text_column), kind) for name, kind in model.all_inputs().items()}
        inputs = {name: value for name, value in inputs.items() if value is not None}
        documents = model.read_new(table[text_column].tolist(), **inputs)
        shares = model.transform(documents)
        columns = predictions(model, documents) | coded_classes(model, documents, shares) | share_columns(model, shares)
        return pd.DataFrame(columns, table.index)

    def _text_column(self, table: pd.DataFrame) -> Hashable:
        fitted_on = self._reading.get("text", "text")
        accepted = [fitted_on] if "text" in self._model.recipe_.passed_over else [fitted_on, "text"]
        for name in accepted:
            found = _columns(table, [name])
            if found:
                return found[0]
        if table.shape[1] != 1:
            raise InputError(f"Pass a list of texts, or a table with one column or with a column named {fitted_on}.")
        return table.columns[0]

    def _input(self, table: pd.DataFrame, kind: Input) -> Any:
        """An input's values, from the columns that gave them in the fit, or else from the column of its name."""
        fitted_on = as_list(self._reading.get(kind.name) or (kind.column if isinstance(kind, Column) else None))
        names = _columns(table, fitted_on) or _columns(table, [kind.name])
        if isinstance(kind, Table) and _columns(table, fitted_on):
            return table[names].set_axis(fitted_on, axis=1)
        if not names:
            return table if isinstance(kind, Table) else None
        return table[names].to_numpy() if len(names) > 1 else table[names[0]].tolist()


def _columns(table: pd.DataFrame, names: list[str]) -> list[Hashable]:
    """The table's own names of these columns. It is empty unless the table has them all."""
    positions = [find_column(list(map(str, table.columns)), name) for name in names]
    return [] if None in positions else list(table.columns[positions])


def _load_pyfunc(path: str) -> _TextModel:
    return _TextModel(path)
