"""Replaces a file in one step, so that a crash or a full disk leaves the old one whole."""

import functools
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_OWNER_ONLY = 0o600
_AS_UMASK_ALLOWS = 0o666


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` only if the block succeeds. The file keeps its permissions."""
    partial = path.with_name(f".mmreg-{secrets.token_hex(8)}.tmp")
    try:
        # Whoever opens the file before it has its permissions could read all that is written later.
        mode = _OWNER_ONLY if path.exists() else _AS_UMASK_ALLOWS
        with open(partial, "xb", opener=functools.partial(os.open, mode=mode)) as stream:
            copy_permissions(path, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):  # a name that would mean nothing to the user
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the mode and the group of the file that it replaces, if there is one."""
    if not old.is_file():
        return
    group = old.stat().st_gid
    if group != new.stat().st_gid:
        with suppress(OSError):  # only a member may choose the group
            os.chown(new, -1, group)
    with suppress(PermissionError):  # some file systems have no modes
        shutil.copymode(old, new)
