"""Writes a fitted text model as a folder in MLflow's format, with a signature, an example and mmreg's own wheel."""

import os
import re
import tempfile
from pathlib import Path
from typing import Any, NamedTuple, cast

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.models import Model as Metadata
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, DataType, Schema

from mmreg.app import files, sharing
from mmreg.app.columns import columns_of
from mmreg.app.datasets.inputs import listed
from mmreg.app.pyfunc import LoggedModel
from mmreg.app.result import Result
from mmreg.app.wheel import write_wheel
from mmreg.data.corpus import Corpus
from mmreg.data.inputs import Column, Input, Links, Lists, Table, Vectors
from mmreg.data.numerals import is_number
from mmreg.data.readers.table import find_column
from mmreg.errors import InputError
from mmreg.topics.model import TopicModel

_EXAMPLE_TEXT = "Write the text to be scored here."
_EXAMPLE_CATEGORY = "example"
_EXAMPLE_DATE = "2024-01-31"
_UNNAMED: Any = 0
"""The name that pandas gives to the column of a bare list. MLflow drops every column that the signature lacks."""
_SURVIVES_CSV = re.compile(r"-?[1-9]\d*|0|true|false", re.IGNORECASE)


class _Field(NamedTuple):
    """A column of a request."""

    name: str
    is_text: bool
    """Other columns take any type, since MLflow would refuse a column of integers as doubles."""
    is_required: bool
    example: Any


def write_package(result: Result, folder: Path, metadata: Metadata) -> None:
    model = cast(TopicModel, result.model)
    logged = LoggedModel(model)
    corpus = cast(Corpus, result.data)
    text_names = list(dict.fromkeys([corpus.text_column or "text", *logged.text_names]))
    of_inputs = {each.name: each for kind in logged.inputs.values() for each in _fields_of(kind, logged, result)}
    fields = [each for name, each in of_inputs.items() if name != text_names[0]]
    text_names = [text_names[0], *(name for name in text_names[1:] if name not in of_inputs)]
    example = pd.DataFrame([{text_names[0]: _EXAMPLE_TEXT} | {each.name: each.example for each in fields}])
    names_small_groups = (
        sharing.withholds(result.config) and "predict_proba" in model.offers()
    )  # a column for each class
    outputs = None if names_small_groups else _output_schema(logged, model, example)
    extra = "[embed]" if any(each.reads_texts() for each in model.fitted_regularizers().values()) else ""
    with tempfile.TemporaryDirectory() as scratch:
        wheel = write_wheel(Path(scratch))
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=LoggedModel.__module__,
            data_path=str(result.folder / files.MODEL),
            pip_requirements=[f"wheels/{wheel.name}{extra}"],
            mlflow_model=metadata,
            signature=ModelSignature(_input_schema(text_names, fields), outputs),
            input_example=example,
        )
        os.renames(wheel, folder / "wheels" / wheel.name)


def _input_schema(text_names: list[str], fields: list[_Field]) -> Schema:
    """A text that may come under several names is optional under each."""
    if not any(each.is_required for each in fields):
        text_names = [_UNNAMED, *text_names]  # first, since MLflow takes a name of 0 for the column's position
    texts = [ColSpec(DataType.string, name, required=len(text_names) == 1) for name in text_names]
    others = [ColSpec(DataType.string if each.is_text else AnyType(), each.name, each.is_required) for each in fields]
    return Schema([*texts, *others])


def _output_schema(logged: LoggedModel, model: TopicModel, example: pd.DataFrame) -> Schema | None:
    """The columns of the answer to the example, with a known word as its text so that no cell is empty."""
    commonest = model.vocabulary_[np.argsort(-model.components_.sum(axis=0))[:5]]
    try:
        answer = logged.predict(example.assign(**{example.columns[0]: " ".join(commonest)}))
    except InputError:
        return None  # an outside plugin may refuse made-up inputs
    types = {"f": DataType.double, "i": DataType.long, "b": DataType.boolean}
    columns = answer.infer_objects().dtypes.items()
    return Schema([ColSpec(types.get(dtype.kind, DataType.string), str(name)) for name, dtype in columns])


def _fields_of(kind: Input, logged: LoggedModel, result: Result) -> list[_Field]:
    """The columns that gave an input in the fit, as the file spells them, or else one of the input's own name."""
    given = result.documents.inputs.get(kind.name) if result.documents else None
    if given is None and kind.required is not True:
        return []
    corpus = cast(Corpus, result.data)
    columns = columns_of(corpus)
    names = list(columns)
    positions = [find_column(names, name) for name in logged.fitted_columns(kind) or [kind.name]]
    found = {names[at]: columns[names[at]] for at in positions if at is not None} or {kind.name: []}
    is_required = kind.required is True
    if isinstance(kind, Vectors):
        width = 1 if given is None else int(np.prod(np.shape(given)[1:])) // len(found)
        vector = np.random.default_rng(0).normal(size=width).round(2).tolist()
        return [_Field(name, False, is_required, vector if width > 1 else 1.0) for name in found]
    if isinstance(kind, Column | Table):
        may_quote = not sharing.withholds(result.config)
        return [_scalar_field(name, cells, corpus, is_required, may_quote) for name, cells in found.items()]
    return [_list_field(name, cells, kind, corpus) for name, cells in found.items()]


def _scalar_field(name: str, cells: list[str], corpus: Corpus, is_required: bool, may_quote: bool) -> _Field:
    try:
        values = corpus.values(cells, name).dropna()
    except InputError:  # categories of which most are numbers
        values = pd.Series(corpus.categories(cells), dtype=object).dropna()
    if values.dtype.kind == "M":
        return _Field(name, False, is_required, 1.7e9 if any(map(is_number, cells)) else _EXAMPLE_DATE)
    if values.dtype.kind == "f":
        return _Field(name, False, is_required, 1.0)
    is_text = not all(_SURVIVES_CSV.fullmatch(each) for each in set(values))
    example = values.value_counts().idxmax() if may_quote and len(values) else _EXAMPLE_CATEGORY
    return _Field(name, is_text, is_required, example)


def _list_field(name: str, cells: list[str], kind: Input, corpus: Corpus) -> _Field:
    """Names such as 007 make it a column of strings, which MLflow keeps from becoming numbers. It still takes lists."""
    is_required = kind.required is True
    if isinstance(kind, Links):
        return _Field(name, _has_spelt_numbers(corpus.ids), is_required, [])
    if isinstance(kind, Lists):
        names = [each for row in kind.convert(list(map(listed, set(cells)))) for each in row]
        return _Field(name, _has_spelt_numbers(names), is_required, [_EXAMPLE_CATEGORY])
    try:
        example = np.asarray(kind.example(1)).tolist()[0]
    except NotImplementedError:
        example = None
    return _Field(name, False, is_required, example)


def _has_spelt_numbers(names: list[str]) -> bool:
    return any(is_number(name) and not _SURVIVES_CSV.fullmatch(name) for name in set(names))
