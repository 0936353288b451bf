"""Vectors that have been computed before, on disk. A vector tells much of its text, so only its owner may read it."""

import hashlib
import sqlite3
import warnings
from contextlib import closing

import numpy as np

from mmreg.data.cache_folder import cache_folder
from mmreg.data.encoder.pins import Pin
from mmreg.errors import MachineWarning

_TEXTS_IN_QUERY = 256
_SECONDS_TO_WAIT = 30  # for another job's write


class VectorCache:
    """One encoder's vectors in SQLite, by a hash of the text. A failure warns once, and turns the cache off."""

    def __init__(self, pin: Pin, width: int) -> None:
        self.path = cache_folder() / "vectors" / f"{pin.digest}.v{pin.method}.sqlite"
        self._n_bytes = width * np.dtype(np.float32).itemsize
        self._has_failed = False
        try:
            self._make_private()
        except OSError as error:
            self._fail(error)

    def read(self, texts: list[str]) -> dict[str, np.ndarray]:
        """The vectors of the texts that the cache has."""
        found = {}
        for first in range(0, len(texts), _TEXTS_IN_QUERY):
            by_key = {_key(text): text for text in texts[first : first + _TEXTS_IN_QUERY]}
            placeholders = ",".join("?" * len(by_key))
            query = f"SELECT * FROM vectors WHERE length(vector) = ? AND key IN ({placeholders})"
            for key, vector in self._run(query, [(self._n_bytes, *by_key)]):
                found[by_key[key]] = np.frombuffer(vector, np.float32)
        return found

    def write(self, vectors: dict[str, np.ndarray]) -> None:
        rows = [(_key(text), vector.tobytes()) for text, vector in vectors.items()]
        self._run("REPLACE INTO vectors VALUES (?, ?)", rows)

    def _make_private(self) -> None:
        """Also closes what is in the folder already. SQLite gives its journal the mode of the database."""
        folder = self.path.parent
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        self.path.touch(mode=0o600)
        for database in folder.glob("*.sqlite"):
            database.chmod(0o600)

    def _run(self, query: str, rows: list[tuple]) -> list[tuple]:
        if self._has_failed:
            return []
        results: list[tuple] = []
        try:
            with closing(sqlite3.connect(self.path, timeout=_SECONDS_TO_WAIT)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
                for row in rows:
                    results += database.execute(query, row)
        except sqlite3.Error as error:
            self._fail(error)
        return results

    def _fail(self, error: Exception) -> None:
        if self._has_failed:  # on another thread
            return
        self._has_failed = True
        message = f"Going on without the cache {self.path}: {error}. Delete it, or set MMREG_CACHE_DIR."
        warnings.warn(message, MachineWarning, stacklevel=2)


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
