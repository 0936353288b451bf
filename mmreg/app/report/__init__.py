"""report.html: one page about a fit, with no script and nothing to fetch."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jinja2
import pandas as pd
from markupsafe import escape

from mmreg.app import files
from mmreg.app.report import fit, network, predictions, shares, topics
from mmreg.app.result import Result
from mmreg.app.terminal import number
from mmreg.errors import MmregWarning

# As the `topic` macro writes it. Users' text can't imitate it, having no bare <.
_NAME = re.compile(r'<bdi data-topic="(\d+)">([^<]*)</bdi>')


def write(result: Result) -> None:
    """The page, and with `data.by`, the picture of the shares."""
    with _forgiving(result.folder / files.REPORT):
        _write_page(result.folder, _render(result))
    if "shares" in result.tables:
        with _forgiving(result.folder / files.SHARES_PICTURE):
            shares.draw(result.tables["shares"], result.folder / files.SHARES_PICTURE)


def rename(folder: Path, before: list[str], after: list[str], with_shares: bool) -> list[str]:
    """Put new names in a report that has the old ones, and list the files changed. The data isn't needed."""
    page, picture, changed = folder / files.REPORT, folder / files.SHARES_PICTURE, []
    if page.is_file():
        with _forgiving(page, keep_old=True):
            text = page.read_bytes().decode()
            found = {(int(topic), name) for topic, name in _NAME.findall(text)}
            if found and found <= set(enumerate(map(escape, before))):
                renamed = _NAME.sub(lambda m: f'<bdi data-topic="{m[1]}">{escape(after[int(m[1])])}</bdi>', text)
                _write_page(folder, renamed)
                changed.append(page.name)
    if with_shares and picture.is_file():
        with _forgiving(picture, keep_old=True):
            table = pd.read_csv(folder / "shares.csv", converters=dict.fromkeys(["column", "group"], files.from_text))
            shares.draw(table.assign(name=[after[topic] for topic in table["topic"]]), picture)
            changed.append(picture.name)
    return changed


def _render(result: Result) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": number, "as": format}
    if "roles" in result.tables:
        return pages.get_template("network.html").render(fit.describe(result) | network.describe(result))
    parts = fit.describe(result) | topics.describe(result) | predictions.describe(result)
    grids = shares.grids(result.tables["shares"]) if "shares" in result.tables else []
    return pages.get_template("documents.html").render(parts, grids=grids)


def _write_page(folder: Path, text: str) -> None:
    with files.replacing(folder / files.REPORT) as stream:
        stream.write(text)


@contextmanager
def _forgiving(path: Path, keep_old: bool = False) -> Iterator[None]:
    try:
        if not keep_old:
            path.unlink(missing_ok=True)  # an earlier run's mustn't pass for this one's
        yield
    except Exception as error:
        reason = f"{type(error).__name__}: {error}".rstrip(".")
        warnings.warn(f"{path.name} couldn't be written ({reason}). Nothing else is lost.", MmregWarning, stacklevel=3)
