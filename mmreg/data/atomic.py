"""Replaces a file in one step, so that a crash or a full disk leaves the old one whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` only if the block succeeds."""
    partial = path.with_name(f".mmreg-{secrets.token_hex(8)}.tmp")
    try:
        with partial.open("xb") as stream:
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
