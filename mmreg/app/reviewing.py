"""The tasks that look at a saved model again."""

from pathlib import Path

import pandas as pd

from mmreg.app import files, report
from mmreg.app.build import read_yaml
from mmreg.app.document_tables import share_column
from mmreg.app.loading import load_file, load_model, model_file
from mmreg.app.request import Request
from mmreg.app.summary import show_topics, shown_path
from mmreg.app.terminal import console, plain, show_places, show_warnings
from mmreg.errors import InputError

_NAME_COLUMNS = {"topics": "name", "shares": "name", "documents": "topic_name", "predictions": "topic_name"}


def explain(request: Request) -> None:
    """Show why load=<model.npz> gives text="..." its score."""
    if request.command.text is None:
        raise InputError("Set text to the document to explain, as in text='Shrank after one wash.'")
    model = load_model(request)
    request.refuse_fit_settings()
    if not hasattr(model, "explain"):
        raise InputError(f"{model.name} has no prediction that splits into topics. Fit with model=slda.")
    for line in str(model.explain(request.command.text)).splitlines():
        console.print(plain(line))
    show_warnings(request.warnings)


def rename(request: Request) -> None:
    """Give the topics of load=<model.npz> your names={3: shipping}, there and in the files beside it."""
    names = request.config["names"]
    if names is None:
        raise InputError("Set names to the new names by number or old name, as in 'names={3: shipping, 5: sizing}'.")
    names = read_yaml(names, "names") if isinstance(names, str) else names
    path = model_file(request)
    model = load_file(request, path)
    request.refuse_fit_settings()
    if not hasattr(model, "rename_topics"):
        raise InputError(f"{model.name} has no topics to rename. To name a network's roles, use regularizer=seeds.")
    before = model.topic_names_
    model.rename_topics(names)
    tables = {path.with_name(f"{name}.csv"): column for name, column in _NAME_COLUMNS.items()}
    renamed = dict(zip(before, model.topic_names_, strict=True))
    rewritten = [table.name for table, column in tables.items() if _rename_in(table, column, renamed)]
    model.save(path)
    rewritten += report.rename(path.parent, before, model.topic_names_, with_shares="shares.csv" in rewritten)
    show_topics(model, model.topic_table())
    show_warnings(request.warnings)
    show_places({"Folder": shown_path(path.parent), "Updated": ", ".join([path.name, *rewritten])})


def _rename_in(path: Path, name_column: str, renamed: dict[str, str]) -> bool:
    """Whether there was a table of this model's topics to rewrite."""
    if not path.is_file():
        return False
    cells = {files.as_text(old): new for old, new in renamed.items()}
    try:
        table = pd.read_csv(path, dtype=str, na_filter=False, skip_blank_lines=False)
    except ValueError as error:
        raise InputError(f"{path} is no longer as mmreg wrote it, so it can't be updated: {error}") from None
    if name_column not in table or not table[name_column].isin(cells).all():
        return False
    table[name_column] = table[name_column].map(cells)
    with files.replacing(path) as stream:
        files.write_rows(table.rename(columns={share_column(a): share_column(b) for a, b in renamed.items()}), stream)
    return True
