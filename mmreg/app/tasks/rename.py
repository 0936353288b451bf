"""task=rename: renames the topics of a saved model, and of the tables and the report beside it."""

from pathlib import Path
from typing import cast

import pandas as pd

from mmreg.app import files, report
from mmreg.app.config import read_yaml
from mmreg.app.datasets.document_tables import share_column
from mmreg.app.request import Request
from mmreg.app.summary import show_topics, shown_path
from mmreg.app.terminal import show_places, show_warnings
from mmreg.errors import InputError
from mmreg.estimator.topic_model import TopicModel

_NAME_COLUMNS = {"topics": "name", "shares": "name"} | dict.fromkeys(
    ["documents", "predictions", "to_code"], "topic_name"
)


def rename(request: Request) -> None:
    """Give the topics of load=<model.npz> your names={3: shipping}, there and in the files beside it."""
    names = request.config["names"]
    if names is None:
        raise InputError("Set names to the new names by number or old name, as in 'names={3: shipping, 5: sizing}'.")
    names = read_yaml(names, "names") if isinstance(names, str) else names
    path, model = request.model_file(), cast(TopicModel, request.load_model())
    if "rename_topics" not in model.offers():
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
    """Rename the topics in the table at `path`. Returns False if there is none, or if it is another model's."""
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
    files.write_table(table.rename(columns={share_column(a): share_column(b) for a, b in renamed.items()}), path)
    return True
