"""report.html, a page about a fit that fetches nothing, and the pictures beside it."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
from markupsafe import escape

from mmreg.app import files
from mmreg.app.config import Config, Report, refuse_unused, section
from mmreg.app.report import covariates, curves, documents, filters, fit, network, page, shares
from mmreg.app.result import GROUPED_SHARES, Result, as_shown
from mmreg.data.corpus import Corpus
from mmreg.data.graph import Graph
from mmreg.errors import MmregWarning
from mmreg.settings import require_positive, require_whole

# A topic's name as the `name` macro writes it. Users' text can't imitate this, because its < is escaped.
# The page's script reads the names from there too.
_NAME = re.compile(r'<bdi data-topic="(\d+)">([^<]*)</bdi>')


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
        shown = replace(result, tables=as_shown(result.tables))
        settings = section(Report, result.config["report"])
        data = result.data
        if isinstance(data, Graph):
            content = network.describe(shown, data, settings)
        else:
            content = documents.describe(shown, data, settings)
        _write_page(result.folder, page.render(content, fit.describe(shown), settings.megabytes))
    draw(result.tables, result.folder)


def draw(tables: Mapping[str, pd.DataFrame], folder: Path) -> None:
    """Write a picture of each table that has one."""
    tables = as_shown(tables)
    for name in filter(tables.__contains__, files.PICTURED):
        with _warning_on_failure(path := folder / f"{name}.png"):
            if name == "shares":
                shares.draw(tables[name], path)
            elif name == "contrasts":
                covariates.draw(tables, path)
            else:
                curves.draw(tables, name, path)


def rename(folder: Path, draft: Path, before: list[str], after: list[str]) -> list[str]:
    """Draft the folder's report with new names, if it has the old ones, and list the files. The data isn't needed."""
    page = folder / files.REPORT
    changed = []
    if page.is_file():
        with _warning_on_failure(page):
            text = page.read_bytes().decode()
            found = {(int(topic), name) for topic, name in _NAME.findall(text)}
            if found and found <= set(enumerate(map(escape, before))):
                renamed = _NAME.sub(lambda m: f'<bdi data-topic="{m[1]}">{escape(after[int(m[1])])}</bdi>', text)
                _write_page(draft, renamed)
                changed.append(page.name)
    pictured = [
        name for name in files.PICTURED if (folder / f"{name}.png").is_file() and (draft / f"{name}.csv").is_file()
    ]
    grouped = [GROUPED_SHARES] if "shares" in pictured and (draft / f"{GROUPED_SHARES}.csv").is_file() else []
    draw({name: _read_table(draft / f"{name}.csv") for name in [*pictured, *grouped]}, draft)
    return changed + [name for name in files.pictures_of(pictured) if (draft / name).is_file()]


def _read_table(path: Path) -> pd.DataFrame:
    """As it was before `files.write_table`. Only a figure can be missing: a name may be blank, or "NA"."""
    names = pd.read_csv(path, nrows=0).columns
    texts = names.intersection(["column", "group", "name", "term", "within"])
    blanks = {name: [""] for name in names.difference(texts)}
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
