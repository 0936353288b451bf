"""Which model an encoder's name stands for, and where that model is now.

A pin is a name that can stand for one model only:

    sentence-transformers/all-MiniLM-L6-v2@<commit>#v3-<digest>
    /absolute/folder#v3-<digest>

The digest is of the weights and the settings. The number is that of the method by which they give vectors.
"""

import functools
import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from mmreg.data.encoder import hub
from mmreg.data.encoder.recipe import METHODS, REQUIRED_FILES, best_method, files_read
from mmreg.errors import InputError

_PIN = re.compile(r"(?P<place>.*)#v(?P<method>\d+)(-(?P<digest>[0-9a-f]+))?", re.DOTALL)
_WORD = r"\w(?:[\w.-]*\w)?"
_HUB_NAME = re.compile(rf"(?P<name>{_WORD}/{_WORD})(@(?P<revision>{_WORD}))?")
_DIGEST_LENGTH = 32  # hexadecimal digits


class Pin(NamedTuple):
    place: str
    """A folder, or a hub name that may end in @revision."""
    method: int
    digest: str | None = None
    """None accepts whatever is in the place."""

    def __str__(self) -> str:
        return f"{self.place}#v{self.method}-{self.digest}"


class Located(NamedTuple):
    folder: Path
    pin: Pin


def locate(encoder: str | os.PathLike, *, download: bool) -> Located:
    """The folder of a hub name, a path or a pin, and the pin of just that model."""
    wanted = _parse(encoder)
    if wanted.digest is None:
        return _whatever_is_there(wanted, download)
    return _just_that_model(wanted, download)


def _parse(encoder: str | os.PathLike) -> Pin:
    if not isinstance(encoder, str):  # a path is never a hub name
        return Pin(os.path.abspath(os.path.expanduser(encoder)), best_method())
    match = _PIN.fullmatch(encoder)
    if match is None or os.path.isdir(encoder):
        return Pin(encoder, best_method())
    if int(match["method"]) not in METHODS:
        raise InputError(f"The encoder {match['place']!r} was pinned by a later release of mmreg. Upgrade mmreg.")
    return Pin(match["place"], int(match["method"]), match["digest"])


def _whatever_is_there(wanted: Pin, download: bool) -> Located:
    on_hub = _HUB_NAME.fullmatch(wanted.place)
    path = os.path.expanduser(wanted.place)
    if os.path.isdir(path):
        folder = Path(path).resolve()
        place = str(folder)
    elif on_hub:
        folder = hub.snapshot(on_hub["name"], on_hub["revision"], files_read(wanted.method), download=download)
        place = f"{on_hub['name']}@{folder.name}"
    else:
        raise InputError(
            f"The encoder {wanted.place!r} is no folder, nor a name like sentence-transformers/all-MiniLM-L6-v2."
        )
    missing = _missing_files(folder)
    if missing:
        raise InputError(f"{folder} is no sentence-transformers model: it lacks {', '.join(missing)}.")
    return Located(folder, Pin(place, wanted.method, _digest(folder, wanted.method)))


def _just_that_model(pin: Pin, download: bool) -> Located:
    """Any folder with the same content will do, so a model can be moved, or copied to a machine with no network."""
    on_hub = _HUB_NAME.fullmatch(pin.place)
    home = hub.local_snapshot(on_hub["name"], on_hub["revision"]) if on_hub else Path(pin.place)
    for folder in [home, *_other_folders(), *_endings(pin.place)]:
        if folder is not None and _holds(folder, pin):
            return Located(folder, pin)
    if on_hub and download:
        home = hub.snapshot(on_hub["name"], on_hub["revision"], files_read(pin.method), download=True)
        if _holds(home, pin):
            return Located(home, pin)
    raise InputError(_why_not_found(pin, home, on_hub))


def _other_folders() -> list[Path]:
    listed = os.environ.get("MMREG_ENCODER_PATH", "").split(os.pathsep)
    return [Path(os.path.expanduser(folder)) for folder in listed if folder]


def _endings(place: str) -> list[Path]:
    """Where a project that has moved as a whole keeps its encoder: for /a/b/c, at c or b/c or a/b/c from here."""
    parts = Path(place).parts
    return [Path(*parts[first:]) for first in range(len(parts) - 1, 0, -1)]


def _why_not_found(pin: Pin, home: Path | None, on_hub: re.Match[str] | None) -> str:
    has_changed = home is not None and not _missing_files(home)
    if has_changed:
        problem = f"has changed: the weights or settings in {home} would give other vectors"
    else:
        problem = "isn't on this machine" if on_hub else "is no longer there"
    sentences = [f"The encoder {pin.place!r}, with which the model was fitted, {problem}."]
    if _other_folders():
        sentences.append("No folder in MMREG_ENCODER_PATH has the same weights and settings.")
    sentences.append("Set the environment variable MMREG_ENCODER_PATH to a folder with the encoder as it was.")
    if on_hub:
        command = hub.download_command(on_hub["name"], on_hub["revision"], files_read(pin.method))
        sentences.append(f"Or run: {command} --force-download" if has_changed else f"Or run: {command}")
    else:
        sentences.append("Or put the encoder back, or fit the model again.")
    return " ".join(sentences)


def _holds(folder: Path, pin: Pin) -> bool:
    return not _missing_files(folder) and _digest(folder, pin.method) == pin.digest


def _missing_files(folder: Path) -> list[str]:
    return [file for file in REQUIRED_FILES if not os.path.isfile(folder / file)]


def _digest(folder: Path, method: int) -> str:
    whole = hashlib.sha256()
    try:
        for file in files_read(method):
            path = (folder / file).resolve()
            if path.is_file():
                status = path.stat()
                whole.update(_file_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    except OSError as error:
        raise InputError(f"Can't read the encoder in {folder}: {error}.") from error
    return whole.hexdigest()[:_DIGEST_LENGTH]


@functools.lru_cache
def _file_digest(path: Path, *stamp: int) -> bytes:
    """A file is read again only when its `stamp` has changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
