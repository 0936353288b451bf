"""Opening the user's files, gzipped or not, so that every failure names the file."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from mmreg.errors import InputError

MAX_UNUSED = 1_000_000  # documents, words or nodes that a file may state beyond its number of entries
MAX_LINE = 100_000_000  # bytes
FREELY_UNPACKED = 200_000_000  # bytes that any packed file may unpack to
MAX_PACKING = 100  # further unpacked bytes for each packed one; real texts shrink far less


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
def _open_stream(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Can't read {path}: {error}") from error


@contextmanager
def open_binary(path: Path) -> Iterator[Any]:
    """Bytes that a library can seek in. A gzipped file is unpacked first, or a seek would unpack it without limit."""
    with _open_stream(path) as stream:
        if isinstance(stream, gzip.GzipFile):
            yield io.BytesIO(_LimitedBytes(path, stream, whole=True).readall())
        else:
            yield stream


@contextmanager
def open_zipped(path: Path, kind: str) -> Iterator[Any]:
    """A file such as a workbook, for a library to read. Whatever goes wrong in the library is blamed on the file."""
    with open_binary(path) as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                n_unpacked = sum(part.file_size for part in archive.infolist())
            _require_usual_packing(path, n_unpacked, path.stat().st_size)
            stream.seek(0)
            yield stream
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise InputError(f"Can't read {path} as {kind}: {error}") from error


class _LimitedBytes(io.RawIOBase):
    """Passes on a file's bytes, and stops a huge line or a huge unpacking before it fills the memory."""

    def __init__(self, path: Path, stream: Any, *, whole: bool) -> None:
        """`whole` is for formats whose writers put a whole file on one line."""
        self._path = path
        self._stream = stream
        self._whole = whole
        self._line_length = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._stream.read(len(buffer))
        line_end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        if line_end < 0:
            self._line_length += len(chunk)
        else:
            self._line_length = len(chunk) - line_end - 1
        if self._line_length > MAX_LINE and not self._whole:
            raise InputError(f"{self._path} has a line that is longer than the limit of {MAX_LINE:,} bytes.")
        if isinstance(self._stream, gzip.GzipFile):
            _require_usual_packing(self._path, self._stream.tell(), self._stream.fileobj.tell())  # type: ignore[union-attr]
        buffer[: len(chunk)] = chunk
        return len(chunk)


def _require_usual_packing(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > FREELY_UNPACKED + MAX_PACKING * packed:
        raise InputError(
            f"{path} unpacks to more than the limit of {FREELY_UNPACKED:,} bytes plus {MAX_PACKING} times its size. "
            "If that is right, unpack it first, or save it as CSV."
        )


@contextmanager
def within_memory(path: object) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError(f"The memory ran out while reading {path}. Give a smaller file, or more memory.") from None


@contextmanager
def open_text(path: Path, encoding: str, *, whole: bool = False, errors: str = "strict") -> Iterator[IO[str]]:
    """Text with \\n for every kind of line end, and without a byte-order mark."""
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError as error:
        raise InputError(f"encoding can't be {encoding!r}. Common ones are utf-8, cp1252 and utf-16.") from error
    try:
        with _open_stream(path) as stream:
            buffered = io.BufferedReader(_LimitedBytes(path, stream, whole=whole), buffer_size=2**16)
            if errors != "strict" and b"\0" in buffered.peek()[:4]:  # every cell would be damaged, the headings too
                raise InputError(f"{path} isn't UTF-8. Save it as CSV UTF-8, or as xlsx.")
            yield io.TextIOWrapper(buffered, encoding=codec, errors=errors)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Set encoding to the one it was saved in, such as cp1252 or utf-16."
        ) from error


def numbered_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """The lines that aren't blank, stripped, with their numbers."""
    with open_text(path, encoding) as stream:
        yield from ((number, line.strip()) for number, line in enumerate(stream, 1) if not line.isspace())


def first_line(path: Path, encoding: str) -> str:
    """The first line that isn't blank, stripped. It is empty if there is none."""
    return next((line for _, line in numbered_lines(path, encoding)), "")


def require_plausible(path: Path, size: int, what: str, n_entries: int) -> None:
    """Refuse a stated size far beyond the file's content, since memory would be allocated for all of it."""
    if not 0 <= size <= n_entries + MAX_UNUSED:
        raise InputError(
            f"{path} claims {size:,} {what} but has {n_entries:,} entries. At most {MAX_UNUSED:,} more {what} than "
            "entries are accepted."
        )


def choose_network(path: Path, names: list[str], chosen: str | None) -> int:
    """The position, among a file's networks, of the one that `which_network` gives by name or number."""
    if not names:
        raise InputError(f"{path} holds no network.")
    if chosen is None and len(names) == 1:
        return 0
    if chosen is not None and names.count(str(chosen)) == 1:
        return names.index(str(chosen))
    if str(chosen).isdecimal() and 1 <= int(str(chosen)) <= len(names):
        return int(str(chosen)) - 1
    listed = ", ".join(f"{number} {name[:60]}".strip() for number, name in enumerate(names[:50], 1))
    raise InputError(f"{path} holds {len(names):,} network(s). Set which_network to a number or name: {listed}.")
