"""The start of each table that the model itself makes."""

from mmreg.app import files
from mmreg.app.report.subjects import Subject
from mmreg.app.report.view import View

_MOST_ROWS = 25
_MOST_COLUMNS = 12


def describe(subject: Subject) -> View | None:
    built_in = (*files.TABLES, files.sheet_among(subject.tables))
    own = {name: table for name, table in subject.tables.items() if name not in built_in}
    if not own:
        return None
    return View("Tables", {"starts": {name: table.iloc[:_MOST_ROWS, :_MOST_COLUMNS] for name, table in own.items()}})
