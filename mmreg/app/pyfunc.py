"""The loader of the MLflow model that a run logs. It answers a request as task=predict answers a file."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from mmreg.app.config import Config, as_list
from mmreg.app.datasets.document_tables import new_rows
from mmreg.app.datasets.inputs import InputFiles
from mmreg.data.corpus import Corpus
from mmreg.data.inputs import Column, Input, Table
from mmreg.data.readers.table import as_text, find_column
from mmreg.errors import InputError
from mmreg.estimator.plugin import declared_inputs
from mmreg.estimator.storage import load
from mmreg.topics.model import TopicModel


class BadRequestError(MlflowException, InputError):
    """MLflow's server hides the message of any error that isn't one of its own."""


class LoggedModel:
    """It keeps nothing of a request, so any thread may call it."""

    def __init__(self, model: TopicModel) -> None:
        self._model = model
        acting = [each.for_new_documents() for each in model.fitted_regularizers().values()]
        self.inputs = declared_inputs([model, *(each for each in acting if each is not None)])
        fitted_on = model.recipe_.reading.get("text", "text")
        self.text_names = [fitted_on] if "text" in model.recipe_.passed_over else [fitted_on, "text"]

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """From a list of texts, or a table with the columns that the model was fitted on. A text gets one row."""
        table = pd.DataFrame([model_input] if isinstance(model_input, str) else model_input)
        try:
            return self._answer(table)
        except InputError as error:
            raise BadRequestError.invalid_parameter_value(str(error)) from None

    def fitted_columns(self, kind: Input) -> list[str]:
        """The columns that gave an input in the fit. There are none if a file of its own did."""
        if isinstance(kind, Table) and kind.columns is not None:
            return list(kind.columns)
        if isinstance(kind, Column) and kind.column is not None:
            return [kind.column] if isinstance(kind.column, str) else list(kind.column)
        return [] if kind.required == "fit" else as_list(self._model.recipe_.reading.get(kind.name))

    def _answer(self, table: pd.DataFrame) -> pd.DataFrame:
        text_column = self._text_column(table)
        if len(table) == 1 and isinstance(table[text_column].iloc[0], list):  # MLflow makes one row of a dict of lists
            table = _unpacked(table)
        if table.empty:
            raise InputError("The request has no row to score.")
        batch = _as_corpus(table, text_column)
        files = InputFiles(self._settings(list(batch.columns)), self.inputs, fitted=self._model)
        documents = self._model.read_new(batch.documents, **files.read(batch))
        files.finish()
        rows, _ = new_rows(self._model, batch, documents, kept={})
        return _with_nulls(rows.drop(columns="id")).set_axis(table.index)

    def _text_column(self, table: pd.DataFrame) -> Hashable:
        """The column that is named as in the fit, or else the only one, unless that is another input."""
        names = list(map(str, table.columns))
        for name in self.text_names:
            position = find_column(names, name)
            if position is not None:
                return table.columns[position]
        of_inputs = [name for kind in self.inputs.values() for name in (kind.name, *self.fitted_columns(kind))]
        if len(names) != 1 or find_column(of_inputs, names[0]) is not None:
            raise InputError(f"Pass a list of texts, or a table with a column named {self.text_names[0]}.")
        return table.columns[0]

    def _settings(self, columns: list[str]) -> Config:
        """The `data` settings that read a request's inputs. They are lists, since a string could name a file."""
        settings: Config = {"metadata": None, "metadata_id": "auto"}
        for name, kind in self.inputs.items():
            if _names_its_columns(kind):
                continue
            fitted = self.fitted_columns(kind)
            lacking = [each for each in fitted if find_column(columns, each) is None]
            if fitted and not lacking:
                settings[name] = fitted
            elif find_column(columns, name) is not None:
                settings[name] = [name]
            elif lacking and (kind.required is True or lacking != fitted):
                raise InputError(f"The model reads the column {lacking[0]!r}, which the request lacks.")
            elif isinstance(kind, Table) and not fitted and columns:
                settings[name] = columns
        return settings


def _names_its_columns(kind: Input) -> bool:
    if isinstance(kind, Table):
        return kind.columns is not None
    return isinstance(kind, Column) and kind.column is not None


def _unpacked(table: pd.DataFrame) -> pd.DataFrame:
    try:
        return pd.DataFrame(table.iloc[0].to_dict())
    except ValueError:
        raise InputError("The request's columns differ in length.") from None


def _as_corpus(table: pd.DataFrame, text_column: Hashable) -> Corpus:
    """The request with its cells as text, as a file's are read."""
    if table.columns.has_duplicates:
        raise InputError(f"The request has the column {table.columns[table.columns.duplicated()][0]!r} twice.")
    for row, cell in enumerate(table[text_column]):
        if isinstance(cell, dict):
            raise InputError(f"Row {row} (counting from 0) has an object where its text should be.")
    cells = {str(name): list(map(_cell_as_text, column)) for name, column in table.items()}
    return Corpus(
        ids=[f"request row {row}" for row in range(len(table))],  # which no link can be taken to mean
        documents=cells.pop(str(text_column)),
        columns=pd.DataFrame(cells, dtype=object),
        name="The request",
        id_column=None,
        text_column=str(text_column),
    )


def _cell_as_text(cell: Any) -> str:
    if isinstance(cell, np.ndarray | np.generic):
        cell = cell.tolist()
    if isinstance(cell, list | tuple | set):
        return as_text([each.item() if isinstance(each, np.generic) else each for each in cell])
    return as_text(None if pd.isna(cell) else cell)


def _with_nulls(rows: pd.DataFrame) -> pd.DataFrame:
    """MLflow's server writes None as null, but NaN as NaN, which isn't JSON."""
    for name in rows.columns[rows.isna().any()]:
        rows[name] = rows[name].astype(object).where(rows[name].notna(), None)
    return rows


def _load_pyfunc(path: str) -> LoggedModel:
    return LoggedModel(load(path))
