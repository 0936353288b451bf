"""report.html, a page about a fit that fetches nothing, and the pictures beside it.

`subjects` gathers what the page is about, each module of `views` shows a part of that, and `page` puts them together.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from mmreg.app import files, sharing
from mmreg.app.config import Config, Report, refuse_unused, section
from mmreg.app.report import code_shares, contrasts, curves, filters, names, page, role_sizes, shares, themes
from mmreg.app.report.subjects import Roles, Topics
from mmreg.app.result import Result
from mmreg.data.corpus import Corpus
from mmreg.data.graph import Graph
from mmreg.errors import MmregWarning
from mmreg.settings import require_positive, require_whole

_PICTURES = {
    "tree": themes.draw,
    "roles": role_sizes.draw,
    "label_shares": code_shares.draw,
    "shares": shares.draw,
    "trends": curves.draw,
    "contrasts": contrasts.draw,
    "curves": curves.draw,
}
"""What draws each table of `files.PICTURED`, given all the tables, that table's name and a path."""
_TEXT_COLUMNS = ["column", "group", "name", "term", "within"]


def check(config: Config, data: Corpus | Graph) -> None:
    """Refuse what is wrong with the `report` settings, before any time goes into a fit."""
    settings = section(Report, config["report"])
    require_positive("report.megabytes", settings.megabytes)
    require_whole("report.documents", settings.documents, 1)
    if isinstance(data, Graph):
        refuse_unused(config, "report", Report, "a network has no texts or columns", but=["megabytes", "documents"])
    elif not settings.texts:
        refuse_unused(config, "report", Report, "report.texts=false leaves the documents out", ["texts", "megabytes"])
    else:
        filters.named(data, settings.columns or ())


def write(result: Result) -> None:
    """Write the page and the pictures."""
    with _warning_on_failure(result.folder / files.REPORT):
        subject = Roles(result) if isinstance(result.data, Graph) else Topics(sharing.for_page(result))
        _write_page(result.folder, page.render(subject))
    draw(result.tables, result.folder)


def draw(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    """Write a picture of each table that has one."""
    for name in files.PICTURED:
        if name in tables:
            path = folder / f"{name}.png"
            with _warning_on_failure(path):
                _PICTURES[name](tables, name, path)


def rename(folder: Path, draft: Path, before: Mapping[int, str], after: Mapping[int, str]) -> list[str]:
    """Draft the folder's page and pictures with the new names of the tree's nodes, and list those files.

    The pictures are drawn from the renamed tables, which must be in `draft` already.
    """
    return _rename_page(folder / files.REPORT, draft, before, after) + _draw_again(folder, draft)


def _rename_page(path: Path, draft: Path, before: Mapping[int, str], after: Mapping[int, str]) -> list[str]:
    if path.is_file():
        with _warning_on_failure(path):
            renamed = names.renamed(path.read_bytes().decode(), before, after)
            if renamed is not None:
                _write_page(draft, renamed)
                return [path.name]
    return []


def _draw_again(folder: Path, draft: Path) -> list[str]:
    drafted = {path.stem for path in draft.glob("*.csv")}
    pictured = [name for name in files.PICTURED if name in drafted and (folder / f"{name}.png").is_file()]
    tables = {name: _read_table(draft / f"{name}.csv") for name in pictured}
    if "shares" in pictured and files.STORED_GROUPED_SHARES in drafted:
        tables["shares"] = _read_table(draft / f"{files.STORED_GROUPED_SHARES}.csv")
    draw(tables, draft)
    return [name for name in files.pictures_of(pictured) if (draft / name).is_file()]


def _read_table(path: Path) -> pd.DataFrame:
    """The table that `files.write_table` was given. Only a figure can be missing: a name may be blank, or "NA"."""
    columns = pd.read_csv(path, nrows=0).columns
    texts = columns.intersection(_TEXT_COLUMNS)
    blanks = {name: [""] for name in columns.difference(texts)}
    table = pd.read_csv(path, dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values=blanks)
    return table.assign(**table[texts].map(files.from_text))


def _write_page(folder: Path, text: str) -> None:
    with files.replacing(folder / files.REPORT) as stream:
        stream.write(text)


@contextmanager
def _warning_on_failure(path: Path) -> Iterator[None]:
    """Turn any error in writing `path` into a warning, since the fit's other files are worth keeping."""
    try:
        yield
    except Exception as error:
        reason = f"{type(error).__name__}: {error}".rstrip(".")
        warnings.warn(f"{path.name} couldn't be written ({reason}). Nothing else is lost.", MmregWarning, stacklevel=3)
