"""The settings that describe a file of documents, and the choice of its reader."""

from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from mmreg.data.corpus import Corpus
from mmreg.data.readers import parquet
from mmreg.data.readers.counts import COUNT_FORMATS, read_counts
from mmreg.data.readers.files import existing, numbered_lines, plain_name, suffix
from mmreg.data.readers.spreadsheets import opens_with_header, read_delimited, read_xlsx
from mmreg.data.readers.table import Table, find_column, missing_column
from mmreg.data.readers.texts import read_folder, read_jsonl, read_lines, read_mallet
from mmreg.errors import InputError
from mmreg.settings import Settings, require_choice, require_whole

# The first ending that fits a name decides, so .mallet.tsv comes before .tsv.
ENDINGS = {
    "mallet": (".mallet", ".mallet.tsv", ".mallet.txt"),
    "csv": (".csv",),
    "tsv": (".tsv", ".tab"),
    "xlsx": (".xlsx", ".xlsm"),
    "parquet": parquet.ENDINGS,
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "uci": (".uci",),
    "mm": (".mm", ".mtx"),
    "ldac": (".ldac", ".lda-c", ".blei", ".dat"),
    "svmlight": (".svmlight", ".libsvm", ".svm"),
    "blitzer": (),
    "lines": (),
    "folder": (),
}
TABLE_FORMATS = ("csv", "tsv", "xlsx", "parquet", "jsonl")


class CorpusFile(Settings):
    """A file or folder of documents. docs/data.md describes the formats and settings."""

    path: str | None = None
    """The file or folder to read. A file may be gzipped."""
    text: str = "text"
    """The column that holds the documents."""
    target: str | None = "label"
    """The column of targets or classes, or None."""
    id: str | None = "id"
    """The column of ids. Without one, documents are numbered from 1."""
    format: str = "auto"
    """The file's format, such as csv, xlsx, parquet, jsonl, lines or svmlight. "auto" goes by its name."""
    encoding: str = "utf-8"
    """The file's text encoding, such as utf-8, cp1252 or utf-16. It is never guessed."""
    vocabulary: str | None = None
    """A file with one word a line, for formats that number their words. None looks for one beside `path`."""
    delimiter: str | None = None
    """What separates a CSV file's cells: a character, or tab, space, comma or semicolon. None detects it."""
    decimal: str = "auto"
    """The decimal mark of numbers, "." or ",". "auto" infers it from the column's values."""
    quoted: bool = True
    """Whether double quotes enclose cells in a CSV or TSV file. If false, they are ordinary characters."""
    sheet: str | None = None
    """The xlsx sheet to read. None takes the one that has the text column."""
    zero_based: bool = False
    """Whether an svmlight file numbers its vocabulary from 0, as scikit-learn does, and not from 1."""

    def read(self) -> Corpus:
        [corpus] = self._read(None)
        return corpus

    def batches(self, size: int) -> Iterator[Corpus]:
        """The same rows as `read`, `size` at a time. Batches of counts may differ in their vocabularies."""
        require_whole("size", size, 1)
        return self._read(size)

    def table(self) -> pd.DataFrame:
        """Every named column of a CSV, TSV, xlsx, Parquet or JSON Lines file, in text cells like those of `read`.

        No text column is needed: the header is the first row that is as wide as the table.
        """
        path, format = self._locate()
        format = "tsv" if format == "lines" and self.format == "auto" else format  # a spreadsheet saved as .txt
        if format not in TABLE_FORMATS:
            raise InputError(f"{path} is read as {format}, but a table must be one of: {', '.join(TABLE_FORMATS)}.")
        table = self._open(path, format, text=None)
        if not (rows := list(table.rows)):
            raise InputError(f"{path} holds no rows.")
        return _frame(table.columns, rows)

    def holds_counts(self) -> bool:
        return self._locate()[1] in COUNT_FORMATS

    def _locate(self) -> tuple[Path, str]:
        """Check the settings, and return the path and its format."""
        require_choice("format", self.format, ["auto", *ENDINGS])
        require_choice("decimal", self.decimal, ["auto", ".", ","])
        path = existing(self.path, "path")
        format = self._format_of(path) if self.format == "auto" else self.format
        if path.is_dir() != (format == "folder") and format != "parquet":
            raise InputError(f"format is {format}, but {path} is a {'folder' if path.is_dir() else 'file'}.")
        if self.vocabulary is not None and (format not in COUNT_FORMATS or format == "blitzer"):
            raise InputError(f"vocabulary is for formats that number their words, and {path} is read as {format}.")
        return path, format

    def _read(self, size: int | None) -> Iterator[Corpus]:
        path, format = self._locate()
        holds_counts = format in COUNT_FORMATS
        n_read = 0
        for part in (self._count_parts if holds_counts else self._text_parts)(path, format, size):
            documents = part["documents"]
            numbers = range(n_read + 1, n_read + 1 + (documents.shape[0] if holds_counts else len(documents)))
            n_read += len(numbers)
            if part.get("labels") is not None:
                part["labels"] = [label.strip() or None for label in part["labels"]]
            part.setdefault("ids", [str(number) for number in numbers])
            part.setdefault("columns", pd.DataFrame(index=range(len(numbers))))
            yield Corpus(**part, name=path.absolute().name, decimal=self.decimal, row_numbers=list(numbers))
        if n_read == 0:
            raise InputError(f"{path} holds no documents.")

    def _format_of(self, path: Path) -> str:
        name = plain_name(path).lower()
        if path.is_dir():
            return "parquet" if parquet.holds_parquet(path) else "folder"
        for format, endings in ENDINGS.items():
            if name.endswith(endings):
                return format
        if name.startswith("docword."):
            return "uci"
        if suffix(path) in ("", ".txt", ".text", ".review", ".train", ".test") and ".vw" not in path.suffixes:
            if "#label#:" in next(numbered_lines(path, self.encoding), (0, ""))[1]:
                return "blitzer"
            named = self.text != CorpusFile.text or self.delimiter is not None
            if named or opens_with_header(path, self.encoding, self.text):
                return "csv"
            if suffix(path) in (".txt", ".text"):
                return "lines"
        raise InputError(
            f"{path} isn't named like a format that mmreg reads. Set format to one of: {', '.join(ENDINGS)}."
        )

    def _text_parts(self, path: Path, format: str, size: int | None) -> Iterator[dict[str, Any]]:
        """For each batch, the fields of a Corpus that the file gives."""
        table = self._open(path, format, self.text)
        while rows := list(islice(table.rows, size)):
            settings = {"documents": "text", "labels": "target", "ids": "id"}
            chosen = {field: self._column(path, table.columns, setting) for field, setting in settings.items()}
            yield {field: [row[index] for row in rows] for field, index in chosen.items() if index is not None} | {
                "columns": _frame(table.columns, rows, without=chosen.values()),
                "target_name": self.target or "label",
                "semicolons": table.semicolons,
            }

    def _open(self, path: Path, format: str, text: str | None) -> Table:
        if format in ("csv", "tsv"):
            return read_delimited(path, self.encoding, self.delimiter, self.quoted, text, self.id)
        if format == "xlsx":
            return read_xlsx(path, self.sheet, text, self.id)
        if format == "parquet":
            return parquet.read_parquet(path)
        readers = {"jsonl": read_jsonl, "lines": read_lines, "mallet": read_mallet, "folder": read_folder}
        return readers[format](path, self.encoding)

    def _count_parts(self, path: Path, format: str, size: int | None) -> Iterator[dict[str, Any]]:
        labelled = self._column(path, ["label"] if format in ("svmlight", "blitzer") else [], "target") is not None
        self._column(path, [], "id")
        for counts, words, labels in read_counts(path, format, self.encoding, self.vocabulary, self.zero_based, size):
            yield {"documents": counts, "vocabulary": words, "labels": labels if labelled else None}

    def _column(self, path: Path, columns: list[str], setting: str) -> int | None:
        """The position of the column that a setting names. `id` and `target` may name none if left at their default."""
        name = getattr(self, setting)
        index = find_column(columns, name)
        if index is None and (setting == "text" or name not in (None, getattr(CorpusFile, setting))):
            raise missing_column(path, setting, name, columns)
        return index


def _frame(names: list[str], rows: list[list[str]], without: Collection[int | None] = ()) -> pd.DataFrame:
    """The named columns, except those at the positions `without`. A repeated name gets its position as a suffix."""
    first = {name: index for index, name in reversed(list(enumerate(names)))}
    columns = {
        name if first[name] == index else f"{name}.{index + 1}": [row[index] for row in rows]
        for index, name in enumerate(names)
        if name and index not in without
    }
    return pd.DataFrame(columns, index=range(len(rows)), dtype=object)
