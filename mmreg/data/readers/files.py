"""Opening the user's files, gzipped or not, so that every failure names the file."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from mmreg.errors import InputError

MAX_UNUSED = 1_000_000


def existing(path: str | Path | None, setting: str) -> Path:
    """The local file or folder that a setting names."""
    if path is None or path == "":
        raise InputError(f"Set {setting} to the file to read.")
    if "://" in str(path):
        raise InputError(f"{setting} must be a local file, not {path}. Download it first.")
    found = Path(path).expanduser()
    if not found.exists():
        raise InputError(f"{setting}: there is no file {found.absolute()}.")
    if not (found.is_file() or found.is_dir()):
        raise InputError(f"{setting}: {found} is a pipe or device, which can't be read twice. Save it to a file.")
    return found


def visible_paths(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every path under a folder that isn't hidden. Unlike rglob, it follows links to folders, unless they loop."""
    above = (*above, folder.resolve())
    for entry in folder.iterdir():
        if not entry.name.startswith((".", "__MACOSX")):
            yield entry
            if entry.is_dir() and entry.resolve() not in above:
                yield from visible_paths(entry, above)


def is_readme_or_licence(file: Path) -> bool:
    return any(word in file.name.lower() for word in ("readme", "license", "licence"))


def plain_name(path: Path) -> str:
    """The file's name without .gz."""
    return path.name[:-3] if path.suffix.lower() == ".gz" else path.name


def suffix(path: Path) -> str:
    return Path(plain_name(path)).suffix.lower()


@contextmanager
def open_binary(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Can't read {path}: {error}") from error


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """Text with \\n for every kind of line end, and without a byte-order mark."""
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError as error:
        raise InputError(f"encoding can't be {encoding!r}. Common ones are utf-8, cp1252 and utf-16.") from error
    try:
        with open_binary(path) as stream, io.TextIOWrapper(stream, encoding=codec) as text:
            yield text
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Set encoding to the one it was saved in, such as cp1252 or utf-16."
        ) from error


def numbered_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """The lines that aren't blank, stripped, with their numbers."""
    with open_text(path, encoding) as stream:
        yield from ((number, line.strip()) for number, line in enumerate(stream, 1) if not line.isspace())


def require_plausible(path: Path, size: int, what: str, n_entries: int) -> None:
    """Refuse a stated size far beyond the file's content, since memory would be allocated for all of it."""
    if not 0 <= size <= n_entries + MAX_UNUSED:
        raise InputError(
            f"{path} claims {size:,} {what} but has {n_entries:,} entries. At most {MAX_UNUSED:,} more {what} than "
            "entries are accepted."
        )


def delimiter_choices(delimiter: str | None, usual: str) -> str:
    """The characters to try as delimiters: the one that the `delimiter` setting names, or else the `usual` ones."""
    if delimiter is None:
        return usual
    character = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(delimiter, delimiter)
    if len(character) != 1 or character in '"\r\n':
        raise InputError(f"delimiter must be one character, or tab, space, comma or semicolon, not {delimiter!r}.")
    return character
