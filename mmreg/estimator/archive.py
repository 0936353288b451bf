"""The container of models and checkpoints: one npz file with a JSON header and plain arrays, and no pickle."""

import io
import json
import math
import os
import zipfile
from collections.abc import Mapping, Sequence, Set
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.data import atomic
from mmreg.errors import InputError

FORMAT_VERSION = 2
_ARRAYS = "arrays/"
_HEADER = "header.npy"
_START_OF_ZIP = b"PK"

File: TypeAlias = str | os.PathLike[str] | BinaryIO
"""A path, or a file object that is open in binary mode."""


def write_archive(file: File, kind: str, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """A path is replaced in one step, so that a crash or a full disk leaves the old file whole."""
    text = json.dumps({"format": "mmreg", "kind": kind, "version": FORMAT_VERSION, "content": header})
    members: dict[str, Any] = {_ARRAYS + name: np.asarray(array) for name, array in arrays.items()}
    for name, array in members.items():
        if array.dtype.hasobject:
            raise InputError(f"{name} holds Python objects, which can't be saved as an array.")
    members = {"header": np.frombuffer(text.encode(), np.uint8)} | members
    try:
        with _for_writing(file) as stream:
            np.savez(stream, **members)
    except OSError as error:
        comfort = " Nothing there was changed." if _is_path(file) else ""
        reason = error.strerror or error
        raise InputError(f"The {kind} can't be written to {name_of_file(file)}: {reason}.{comfort}") from None


def read_archive(file: File, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays that `write_archive` was given."""
    name = name_of_file(file)
    try:
        with _for_reading(file) as stream:
            if stream.read(len(_START_OF_ZIP)) != _START_OF_ZIP:
                raise _foreign(name, kind)
            return _unpack(stream, name, kind)
    except OSError as error:
        raise InputError(f"The {kind} file {name} can't be read: {error.strerror or error}.") from None


def name_of_file(file: File) -> str:
    """What messages call the file."""
    return str(file if _is_path(file) else getattr(file, "name", f"<{type(file).__name__}>"))


def _is_path(file: File) -> bool:
    return isinstance(file, str | os.PathLike)


def _for_writing(file: Any) -> AbstractContextManager[BinaryIO]:
    if _is_path(file):
        return atomic.replacing(Path(file).expanduser().resolve())
    _require_binary(file, "write")
    return nullcontext(file)


def _for_reading(file: Any) -> AbstractContextManager[BinaryIO]:
    if _is_path(file):
        return Path(file).expanduser().open("rb")
    _require_binary(file, "read")
    content = file.read()  # all at once, since a zip file is read from its end, and a pipe can't seek
    if not content:
        raise InputError(f"There is nothing left to read in {name_of_file(file)}. After writing to it, call seek(0).")
    return io.BytesIO(content)


def _require_binary(file: Any, method: str) -> None:
    if isinstance(file, io.TextIOBase) or not hasattr(file, method) or getattr(file, "closed", False):
        raise InputError(f"Give a path, or a file that is open in binary mode, not this {type(file).__name__}.")


def _unpack(file: Any, path: object, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        with zipfile.ZipFile(file) as archive:
            if _HEADER not in archive.namelist():
                raise _foreign(path, kind)
            header = _content(_read_array(archive, _HEADER), path, kind)
            arrays = {}
            for member in archive.namelist():
                if member != _HEADER:
                    name = member.removeprefix(_ARRAYS).removesuffix(".npy")
                    arrays[name] = _read_array(archive, member)
            return header, arrays
    except InputError:
        raise
    except Exception as error:  # zipfile and numpy raise a dozen types, depending on which byte is wrong
        raise InputError(f"The {kind} file {path} is truncated or damaged: {error}.") from None


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # the checksum is only compared at a member's end
            raise ValueError(f"{name} is longer than its shape")
        return array


def _content(stored: np.ndarray, path: object, kind: str) -> dict[str, Any]:
    try:
        header = json.loads(stored.tobytes())
    except ValueError:
        raise _foreign(path, kind) from None
    if not isinstance(header, dict) or header.get("format") != "mmreg":
        raise _foreign(path, kind)
    if header["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {header['version']}, from a newer mmreg. "
            f"This one reads up to version {FORMAT_VERSION}: upgrade it."
        )
    if header["kind"] != kind:
        raise InputError(f"{path} is a {header['kind']} file, not a {kind} file.")
    return dict(header["content"])


def _foreign(path: object, kind: str) -> InputError:
    return InputError(f"{path} isn't an mmreg {kind} file.")


class NotPlainData(TypeError):
    """A value that `encode` has no form for."""


def encode(value: Any, place: str, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON, in which every object has one key, its type. Arrays go into `arrays`, named after `place`."""

    def each(items: Any) -> list[Any]:
        return [encode(item, f"{place}/{number}", arrays) for number, item in enumerate(items)]

    if isinstance(value, np.number | np.bool_):
        value = value.item()
    match value:
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind in "OUT":
            return {"objects": [value.shape, each(value.ravel().tolist())]}
        case np.ndarray() if not value.dtype.hasobject:
            name = place if place not in arrays else f"{place}#{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        case pd.Series():
            return {"series": each([value.to_numpy(), value.index])}
        case pd.Index():
            return encode(value.to_numpy(), place, arrays)
        case sparse.sparray() | sparse.spmatrix():
            entries = value.tocoo()
            return {"sparse": each([entries.data, entries.row, entries.col, entries.shape])}
        case Mapping():
            pairs = [[encode(key, place, arrays), encode(v, f"{place}/{key}", arrays)] for key, v in value.items()]
            return {"dict": pairs}
        case os.PathLike():
            return os.fspath(value)
        case range():
            return {"range": [value.start, value.stop, value.step]}
        case tuple():
            return {"tuple": each(value)}
        case Set():
            return {"set": each(sorted(value, key=repr))}
        case Sequence() if not isinstance(value, bytes):
            return each(value)
    raise NotPlainData(f"{place} holds a {type(value).__name__}, which isn't plain data")


def decode(stored: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """Undoes `encode`."""
    if isinstance(stored, list):
        return [decode(item, arrays) for item in stored]
    if not isinstance(stored, dict):
        return stored
    [(kind, content)] = stored.items()
    match kind, decode(content, arrays):
        case "float", text:
            return float(text)
        case "array", name:
            return arrays[name]
        case "objects", [shape, items]:
            return np.fromiter(items, object).reshape(shape)
        case "series", [items, index]:
            return pd.Series(items, index)
        case "sparse", [entries, rows, columns, shape]:
            return sparse.csr_array((entries, (rows, columns)), shape=shape)
        case "dict", pairs:
            return dict(pairs)
        case "range", limits:
            return range(*limits)
        case "tuple", items:
            return tuple(items)
        case "set", items:
            return set(items)
    raise ValueError(f"it has a value of the unknown type {kind!r}")
