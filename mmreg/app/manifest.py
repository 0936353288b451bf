"""A folder's record of the files that mmreg wrote there, by which a run knows what it may replace."""

import hashlib
import json
import os
from collections.abc import Iterable
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import NamedTuple

from mmreg.app import files, migrations
from mmreg.errors import InputError

MANIFEST = ".mmreg-files.json"


class Kind(StrEnum):
    """What a file was written for. A run outdates the earlier files of its kind."""

    FIT = auto()
    PREDICTION = auto()
    COMPARISON = auto()
    PAPER = auto()
    HYDRA = auto()


class Entry(NamedTuple):
    kind: Kind
    sha256: str | None
    """None if the file's content wasn't recorded, so that nobody can tell whether it has been changed."""


class Standing(Enum):
    """Whose a file is. The values end a sentence that starts with the file's path."""

    ABSENT = "doesn't exist"
    UNCHANGED = "is as mmreg wrote it"
    UNVERIFIED = "looks like mmreg's, but may have been changed"
    CHANGED = "has been changed since mmreg wrote it"
    FOREIGN = "wasn't written by mmreg"
    INPUT = "is its own input"

    @property
    def is_protected(self) -> bool:
        return self in (Standing.CHANGED, Standing.FOREIGN, Standing.INPUT)


class Manifest:
    """The record of one folder, as a run with these `inputs` sees it."""

    def __init__(self, folder: Path, inputs: Iterable[Path] = ()) -> None:
        self.folder = folder
        self.entries = _read(folder)
        self._inputs = list(inputs)

    def names_of(self, *kinds: Kind) -> list[str]:
        """The files of these kinds that are still in the folder, changed or not."""
        recorded = [name for name, entry in self.entries.items() if entry.kind in kinds]
        return [name for name in recorded if (self.folder / name).exists()]

    def standing(self, name: str) -> Standing:
        path = self.folder / name
        if not os.path.lexists(path):
            return Standing.ABSENT
        if path.is_file() and any(each.exists() and path.samefile(each) for each in self._inputs):
            return Standing.INPUT
        if name not in self.entries or path.is_symlink() or not path.is_file():
            return Standing.FOREIGN
        recorded = self.entries[name].sha256
        if recorded is None:
            return Standing.UNVERIFIED
        return Standing.UNCHANGED if sha256_of(path) == recorded else Standing.CHANGED

    def require_replaceable(self, names: Iterable[str]) -> dict[str, Standing]:
        """Refuse to go on if any of these files is protected. Returns the standing of each."""
        standings = {name: self.standing(name) for name in names}
        reasons = [f"{self.folder / name} {each.value}" for name, each in standings.items() if each.is_protected]
        if reasons:
            raise InputError(
                f"This run would replace what it mustn't: {'; '.join(reasons)}. "
                "Move that elsewhere, or name another folder with hydra.run.dir."
            )
        return standings


def write(entries: dict[str, Entry], folder: Path) -> None:
    with files.replacing(folder / MANIFEST) as stream:
        json.dump({name: entry._asdict() for name, entry in sorted(entries.items())}, stream, indent=2)


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _read(folder: Path) -> dict[str, Entry]:
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        entries = {name: Entry(Kind(entry["kind"]), entry["sha256"]) for name, entry in stored.items()}
    except (OSError, ValueError, AttributeError, KeyError, TypeError):  # there is none, or it is damaged
        return _of_earlier_release(folder)
    return {name: entry for name, entry in entries.items() if Path(name).name == name}


def _of_earlier_release(folder: Path) -> dict[str, Entry]:
    names_by_kind = {
        Kind.FIT: migrations.files_of_fit(folder),
        Kind.PREDICTION: migrations.files_of_prediction(folder),
        Kind.COMPARISON: migrations.files_of_comparison(folder),
        Kind.PAPER: migrations.files_of_paper(folder),
        Kind.HYDRA: migrations.files_of_hydra(folder),
    }
    entries: dict[str, Entry] = {}
    for kind, names in names_by_kind.items():
        entries |= {name: Entry(kind, None) for name in names if (folder / name).is_file()}
    return entries
