"""to_check.csv, and `data.checked`, which reads it back with a person's codes.

Each document has a key, a hash of its id and text. A key survives a spreadsheet, which rewrites ids and texts, and
tells whether a file belongs to the data. The keys' order is also the random order of the sample, so that it is the
same in every run, whatever the order of the rows, and stays random when rows are added or filtered out.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mmreg.app.datasets.codebook_stamps import Batch
from mmreg.app.datasets.row_matching import loose_id
from mmreg.app.files import from_text, short_hash
from mmreg.data.categories import key as spelling_key
from mmreg.data.corpus import Corpus
from mmreg.data.readers import CorpusFile
from mmreg.data.readers.files import existing
from mmreg.data.readers.table import find_column
from mmreg.errors import InputError

_LONGEST_CELL = 32_000  # characters. Excel breaks a row at 32,767
_COMPARED = 60  # letters at the start of a text
_LEAST_LIKENESS = 0.6
_UNREADABLE = "\N{REPLACEMENT CHARACTER}"


class Answer(NamedTuple):
    """A coded row of a checked file."""

    codes: str
    place: str


def keys_of(corpus: Corpus, with_ids: bool = True) -> list[str]:
    """Row numbers stay out of the keys, since a new export may have the rows in another order."""
    ids = map(loose_id, corpus.ids) if with_ids and corpus.id_column is not None else [""] * len(corpus)
    n_seen: Counter[tuple[str, str]] = Counter()
    keys = []
    for document in zip(ids, (" ".join(text.split()) for text in texts_of(corpus)), strict=True):
        n_seen[document] += 1
        keys.append(_key(repr((document, n_seen[document]))))
    return keys


def keys_as_in(paths: Sequence[str], corpus: Corpus) -> list[str]:
    """A sample that was begun without `data.id` keeps its keys, and so its order, when that is set later."""
    keys = keys_of(corpus)
    if not paths or corpus.id_column is None:
        return keys
    saved = {_of_document(key) for path in paths for key in _table(path)["key"]}
    without_ids = keys_of(corpus, with_ids=False)
    return without_ids if saved.isdisjoint(keys) and not saved.isdisjoint(without_ids) else keys


def _of_document(key: str) -> str:
    return key.casefold().rpartition("-")[2]


def keys_of_passages(passages: Corpus, keys_of_documents: Sequence[str]) -> list[str]:
    """Each ends in its document's key, and starts with its own, so that passages are drawn one by one."""
    numbers = [name.rpartition("#")[2] for name in passages.ids]
    parts = zip(keys_of_documents, numbers, texts_of(passages), strict=True)
    return [f"{_key(repr(each))}-{each[0]}" for each in parts]


def _key(content: str) -> str:
    return f"k{short_hash(content)}"  # the letter keeps a spreadsheet from reading 12e3 as a number


def texts_of(corpus: Corpus) -> list[str]:
    return corpus.documents if isinstance(corpus.documents, list) else [""] * len(corpus)


def sheet(corpus: Corpus, keys: Sequence[str], rows: Sequence[int], answers: dict[int, Answer]) -> pd.DataFrame:
    """The table that a person codes. It shows nothing of what the model thinks."""
    texts = texts_of(corpus)
    columns = {
        "id": [corpus.ids[row] for row in rows],
        "text": [texts[row][:_LONGEST_CELL] for row in rows],
        "codes": [answers[row].codes if row in answers else "" for row in rows],
        "key": [keys[row] for row in rows],
    }
    return pd.DataFrame(columns, index=list(rows), dtype=object)


class CheckedFiles:
    """Finds the documents that checked files are about. Those with the keys `left_out` are passed over."""

    def __init__(self, corpus: Corpus, keys: Sequence[str], left_out: Collection[str]) -> None:
        self._corpus = corpus
        self._texts = texts_of(corpus)
        self._row_by_key = {key: row for row, key in enumerate(keys)}
        self._rows_by_id = defaultdict(list)
        for row, name in enumerate(corpus.ids):
            self._rows_by_id[loose_id(name)].append(row)
        self._left_out = left_out
        self.batches: dict[Batch, list[int]] = defaultdict(list)
        """The positions of the coded documents that have been read, by their file and its stamp of the codebook."""

    def read(self, paths: Sequence[str]) -> dict[int, Answer]:
        """By the document's position. Rows that aren't coded are checked, and left out."""
        answers: dict[int, Answer] = {}
        for path in paths:
            for cells in _table(path).to_dict("records"):
                name = f"the id {cells['id']!r:.40}" if cells["id"] else f"the key {cells['key']!r:.40}"
                place = f"the row of {Path(path).name} with {name}"
                if _UNREADABLE in cells["codes"] + (cells["key"] or cells["id"]):
                    raise InputError(
                        f"{path} isn't UTF-8, so {place} and the codes {cells['codes']!r:.80} can't be read. "
                        "Save it as CSV UTF-8, or as xlsx."
                    )
                row = self._row_of(cells["key"], cells["id"], cells["text"], place)
                if row is None or not cells["codes"]:
                    continue
                if cells["codebook"]:
                    self.batches[Batch(Path(path).name, cells["codebook"].casefold())].append(row)
                earlier = answers.setdefault(row, Answer(cells["codes"], place))
                if _as_set(earlier.codes) != _as_set(cells["codes"]):
                    raise InputError(
                        f"One document has the codes {earlier.codes!r:.80} in {earlier.place}, and "
                        f"{cells['codes']!r:.80} in {place}. Keep one. The latest to_check.csv has every earlier round."
                    )
        return answers

    def _row_of(self, key: str, name: str, text: str, place: str) -> int | None:
        key = key.casefold()
        if _of_document(key) in self._left_out:
            return None
        if key:
            rows = [self._row_by_key[key]] if key in self._row_by_key else []
        else:
            rows = self._rows_by_id.get(loose_id(name), [])
        if len(rows) > 1:
            raise InputError(f"Several documents of {self._corpus.name} could be {place}. Keep its key column.")
        if not rows:
            raise InputError(
                f"No document of {self._corpus.name} is the one in {place}. Was that file made from other data, or "
                "with another data.text or data.id? If only this document was changed or removed, delete the row."
            )
        if not _may_be_the_same(text, self._texts[rows[0]]):
            raise InputError(
                f"The text in {place} isn't that document's in {self._corpus.name}. Was the file made from other "
                "data, or were only some of its columns sorted?"
            )
        return rows[0]


def _table(path: str) -> pd.DataFrame:
    """Excel's plain CSV is in the computer's code page, which matters only to a code that isn't ASCII."""
    table = CorpusFile(path=str(existing(path, "data.checked"))).table(errors="replace")
    places = {name: find_column(list(table.columns), name) for name in ("id", "text", "codes", "key", "codebook")}
    if places["codes"] is None or (places["key"] is None and places["id"] is None):
        found = ", ".join(f"{name!r:.30}" for name in table.columns[:10])
        raise InputError(f"data.checked needs the columns codes and key of to_check.csv, and {path} has {found}.")
    columns = {name: "" if at is None else table.iloc[:, at].str.strip() for name, at in places.items()}
    cells = pd.DataFrame(columns).map(from_text)
    return cells[(cells[["id", "codes", "key"]] != "").any(axis=1)]


def _as_set(codes: str) -> set[object]:
    return {spelling_key(code) for code in codes.split(";") if code.strip()}


def _may_be_the_same(saved: str, text: str) -> bool:
    """By the ASCII letters, since a spreadsheet may have made a number or a date of the rest."""
    if _UNREADABLE in saved:  # some encodings use those letters' bytes inside other characters
        return True
    saved = _letters(saved)
    text = _letters(text)
    return not saved or not text or SequenceMatcher(None, saved, text).ratio() >= _LEAST_LIKENESS


def _letters(text: str) -> str:
    letters = re.sub("[^a-z]", "", unicodedata.normalize("NFKD", text[: 4 * _COMPARED]).casefold())
    return letters[:_COMPARED] if len(letters) > _COMPARED // 6 else ""
