"""Texts without a header row: plain lines, MALLET's "id label text" lines, and folders of files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from mmreg.data.readers.files import is_readme_or_licence, numbered_lines, open_text, suffix, visible_paths
from mmreg.data.readers.table import Table
from mmreg.errors import InputError

_LINES_TO_JUDGE_BY = 1000


def read_lines(path: Path, encoding: str) -> Table:
    def rows() -> Iterator[list[str]]:
        with open_text(path, encoding) as stream:
            yield from ([line.removesuffix("\n")] for line in stream)

    return Table(["text"], rows())


def read_mallet(path: Path, encoding: str) -> Table:
    """Where tabs separate the fields, ids and labels may hold spaces. Elsewhere a tab is white space like any other."""
    opening = [line for _, line in islice(numbered_lines(path, encoding), _LINES_TO_JUDGE_BY)]
    is_tabbed = 2 * sum(line.count("\t") > 1 for line in opening) > len(opening)

    def rows() -> Iterator[list[str]]:
        for number, line in numbered_lines(path, encoding):
            has_tabs_before_spaces = line.partition(" ")[0].count("\t") > 1
            by_tabs = "\t" in line and (is_tabbed or has_tabs_before_spaces)
            cells = line.split("\t" if by_tabs else None, 2)
            if len(cells) < 2:
                raise InputError(f"{path}, line {number}: a MALLET line holds an id, a label and then the text.")
            yield cells + [""] * (3 - len(cells))

    return Table(["id", "label", "text"], rows())


def read_folder(path: Path, encoding: str) -> Table:
    """A file's id is its path inside the folder, and its label the subfolder that holds it."""
    files = _document_files(path)
    labelled = any(len(file.parts) > 1 for file in files)

    def rows() -> Iterator[list[str]]:
        for file in files:
            with open_text(path / file, encoding) as stream:
                row = [file.as_posix(), stream.read()]
            yield [*row, "/".join(file.parts[:-1])] if labelled else row

    return Table(["id", "text", "label"] if labelled else ["id", "text"], rows())


def _document_files(folder: Path) -> list[Path]:
    """Files named .txt or .md, and those with no extension or a number for one, as in news and mail archives."""
    files = sorted(file.relative_to(folder) for file in visible_paths(folder) if file.is_file())
    files = [file for file in files if file.name != "_SUCCESS"]  # Spark's mark of a finished table
    texts = [file for file in files if suffix(file).rstrip(".0123456789") in ("", ".txt", ".text", ".md")]
    if any(len(file.parts) > 1 for file in texts):
        texts = [file for file in texts if len(file.parts) > 1 or not is_readme_or_licence(file)]
    if not texts:
        raise InputError(
            f"The folder {folder} holds no .txt or .md file. To read a table in it, set path to that file."
        )
    return texts
