"""The loader of the MLflow model that a run logs, which predicts from raw text."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.datasets.document_tables import coded_classes, predictions, share_columns
from mmreg.data.inputs import Table
from mmreg.errors import InputError
from mmreg.estimator.storage import load


class _TextModel:
    def __init__(self, path: str) -> None:
        self._model = load(path)

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """From a list of texts, or a table with one column or with one named `text` and one for each input."""
        table = pd.DataFrame(np.atleast_1d(model_input) if isinstance(model_input, str) else model_input)
        if table.shape[1] != 1 and "text" not in table:
            raise InputError("Pass a list of texts, or a table with one column or with a column named text.")
        texts = table["text" if "text" in table else table.columns[0]].tolist()
        model = self._model
        inputs = {name: table[name].tolist() for name in model.all_inputs() if name in table}
        for name, kind in model.all_inputs().items():
            if isinstance(kind, Table) and name not in inputs:
                inputs[name] = table.drop(columns="text", errors="ignore")
        documents = model.read_new(texts, **inputs)
        shares = model.transform(documents)
        columns = predictions(model, documents) | coded_classes(model, shares) | share_columns(model, shares)
        return pd.DataFrame(columns, table.index)


def _load_pyfunc(path: str) -> _TextModel:
    return _TextModel(path)
