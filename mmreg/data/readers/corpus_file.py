"""The settings that describe a file of documents, and the choice of its reader."""

import warnings
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from mmreg.data.corpus import Corpus
from mmreg.data.readers import parquet
from mmreg.data.readers.count_tables import read_count_rows
from mmreg.data.readers.counts import COUNT_FORMATS, read_counts
from mmreg.data.readers.delimited import opens_with_header, read_delimited
from mmreg.data.readers.files import existing, numbered_lines, plain_name, quote_mark, suffix, within_memory
from mmreg.data.readers.matrices import has_banner
from mmreg.data.readers.table import Table, find_column, missing_column, without_error_cells
from mmreg.data.readers.texts import read_folder, read_json, read_lines, read_mallet
from mmreg.data.readers.xlsx import read_xlsx
from mmreg.errors import InputError, MmregWarning
from mmreg.settings import Settings, is_auto, require_choice, require_switch, require_whole

# The first ending that fits a name decides, so .mallet.tsv comes before .tsv.
ENDINGS = {
    "mallet": (".mallet", ".mallet.tsv", ".mallet.txt"),
    "csv": (".csv",),
    "tsv": (".tsv", ".tab"),
    "xlsx": (".xlsx", ".xlsm"),
    "parquet": parquet.ENDINGS,
    "jsonl": (".jsonl", ".ndjson"),
    "json": (".json",),
    "uci": (".uci",),
    "mm": (".mm", ".mtx"),
    "npz": (".npz",),
    "ldac": (".ldac", ".lda-c", ".blei", ".dat"),
    "svmlight": (".svmlight", ".libsvm", ".svm"),
    "blitzer": (),
    "counts": (),
    "lines": (),
    "folder": (),
}
TABLE_FORMATS = ("csv", "tsv", "xlsx", "parquet", "jsonl", "json")
ROW_NAMES = ("", "__index_level_0__")  # what pandas and R call the column of an unnamed index
# The settings that only some formats use.
USED_BY = {
    "header": ("csv", "tsv", "xlsx"),
    "quote": ("csv", "tsv"),
    "quoted": ("csv", "tsv"),
    "delimiter": ("csv", "tsv"),
    "sheet": ("xlsx",),
    "zero_based": ("svmlight",),
    "text": (*TABLE_FORMATS, "lines", "mallet", "folder"),
}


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
    header: bool | str = "auto"
    """False if a CSV, TSV or xlsx table has no header. Its columns are then named 1, 2, ..."""
    quote: str | None = "auto"
    """What encloses cells: double, single, none or a sign. "auto" is double, and checks for stray quotes."""

    def read(self) -> Corpus:
        [corpus] = self._read(None)
        return corpus

    def batches(self, size: int) -> Iterator[Corpus]:
        """The same rows as `read`, `size` at a time. Batches of counts may differ in their vocabularies."""
        require_whole("size", size, 1)
        return self._read(size)

    def table(self) -> pd.DataFrame:
        """Every named column of a CSV, TSV, xlsx, Parquet or JSON file, in text cells like those of `read`.

        No text column is needed: the header is the first row that is as wide as the table.
        """
        path, format = self._locate(as_table=True)
        with within_memory(path):
            table = self._open(path, format, text=None)
            if not (rows := list(table.rows)):
                raise InputError(f"{path} holds no rows.")
            return _frame(table.columns, rows)

    def holds_counts(self) -> bool:
        return self.format == "counts" or self._locate()[1] in COUNT_FORMATS

    def uses(self, setting: str) -> bool:
        """Whether the setting means anything for this file's format."""
        return setting not in USED_BY or self._locate()[1] in USED_BY[setting]

    def _locate(self, *, as_table: bool = False) -> tuple[Path, str]:
        """Check the settings, and return the path and its format. A table of counts has the format of its table."""
        require_choice("format", self.format, ["auto", *ENDINGS])
        require_choice("decimal", self.decimal, ["auto", ".", ","])
        require_switch("header", self.header, or_auto=True)
        if not self.quoted and not is_auto(self.quote) and quote_mark(self.quote):
            raise InputError(f"quoted=false contradicts quote={self.quote}. Leave one out.")
        path = existing(self.path, "path")
        format = self._format_of(path) if self.format in ("auto", "counts") else self.format
        if as_table or self.format == "counts":
            format = "tsv" if format == "lines" != self.format else format  # a spreadsheet saved as .txt
            if format not in TABLE_FORMATS:
                raise InputError(f"{path} is read as {format}, but a table must be one of: {', '.join(TABLE_FORMATS)}.")
        if path.is_dir() != (format == "folder") and format != "parquet":
            raise InputError(f"format is {format}, but {path} is a {'folder' if path.is_dir() else 'file'}.")
        if self.vocabulary is not None and (format not in COUNT_FORMATS or format == "blitzer"):
            raise InputError(f"vocabulary is for formats that number their words, and {path} is read as {format}.")
        return path, format

    def _read(self, size: int | None) -> Iterator[Corpus]:
        path, format = self._locate()
        for setting, formats in USED_BY.items():
            unused = format not in formats or (setting, self.format) == ("text", "counts")
            if unused and getattr(self, setting) != getattr(CorpusFile, setting):
                kind = "counts" if setting == "text" else format
                warnings.warn(f"{setting} has no effect, since {path} is read as {kind}.", MmregWarning, stacklevel=3)
        holds_counts = self.holds_counts()
        n_read = 0
        for part in self._parts(path, format, size):
            documents = part["documents"]
            numbers = range(n_read + 1, n_read + 1 + (documents.shape[0] if holds_counts else len(documents)))
            n_read += len(numbers)
            if part.get("labels") is not None:
                part["labels"] = [label.strip() or None for label in part["labels"]]
            part.setdefault("id_column", None)
            part.setdefault("text_column", None)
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
        if name.startswith("docword.") and self.format != "counts":
            return "uci"
        if suffix(path) in ("", ".txt", ".text", ".review", ".train", ".test") and ".vw" not in path.suffixes:
            if "#label#:" in next(numbered_lines(path, self.encoding), (0, ""))[1]:
                return "blitzer"
            if has_banner(path, self.encoding):
                return "mm"
            named = self.text != CorpusFile.text or self.delimiter is not None or self.header is True
            if named or opens_with_header(path, self.encoding, self.text):
                return "csv"
            if suffix(path) in (".txt", ".text"):
                return "lines"
        raise InputError(
            f"{path} isn't named like a format that mmreg reads. Set format to one of: {', '.join(ENDINGS)}."
        )

    def _parts(self, path: Path, format: str, size: int | None) -> Iterator[dict[str, Any]]:
        """For each batch, the fields of a Corpus that the file gives."""
        read = self._count_parts if format in COUNT_FORMATS else self._text_parts
        with within_memory(path):
            yield from (self._count_table_parts if self.format == "counts" else read)(path, format, size)

    def _text_parts(self, path: Path, format: str, size: int | None) -> Iterator[dict[str, Any]]:
        table = self._open(path, format, self.text)
        while rows := list(islice(table.rows, size)):
            settings = {"documents": "text", "labels": "target", "ids": "id"}
            chosen = {field: self._column(path, table.columns, setting) for field, setting in settings.items()}
            yield {field: [row[index] for row in rows] for field, index in chosen.items() if index is not None} | {
                "columns": _frame(table.columns, rows, without=chosen.values()),
                "target_name": _name_at(table, chosen["labels"]) or str(self.target or "label"),
                "id_column": _name_at(table, chosen["ids"]),
                "text_column": _name_at(table, chosen["documents"]),
                "semicolons": table.semicolons,
            }

    def _open(self, path: Path, format: str, text: str | None) -> Table:
        if format not in TABLE_FORMATS:
            return {"lines": read_lines, "mallet": read_mallet, "folder": read_folder}[format](path, self.encoding)
        if format in ("csv", "tsv"):
            quote = self.quote if self.quoted else None
            table = read_delimited(path, self.encoding, self.delimiter, quote, bool(self.header), text, self.id)
        elif format == "xlsx":
            table = read_xlsx(path, self.sheet, bool(self.header), text, self.id)
        else:
            table = parquet.read_parquet(path) if format == "parquet" else read_json(path, self.encoding)
        return without_error_cells(path, table, self.id)

    def _count_table_parts(self, path: Path, format: str, size: int | None) -> Iterator[dict[str, Any]]:
        table = self._open(path, format, text=None)
        chosen = {"ids": self._column(path, table.columns, "id"), "labels": self._column(path, table.columns, "target")}
        if chosen["ids"] is None and (unnamed := [at for at, name in enumerate(table.columns) if name in ROW_NAMES]):
            chosen["ids"] = unnamed[0] if unnamed[0] == 0 or format == "parquet" else None
        others = {field: at for field, at in chosen.items() if at is not None}
        rows = enumerate(table.rows, 1)
        while part := read_count_rows(path, table, islice(rows, size), others, self.decimal):
            yield part | {
                "target_name": _name_at(table, chosen["labels"]) or str(self.target or "label"),
                "id_column": _name_at(table, chosen["ids"]),
                "semicolons": table.semicolons,
            }

    def _count_parts(self, path: Path, format: str, size: int | None) -> Iterator[dict[str, Any]]:
        labelled = self._column(path, ["label"] if format in ("svmlight", "blitzer") else [], "target") is not None
        self._column(path, [], "id")
        for counts, words, labels in read_counts(path, format, self.encoding, self.vocabulary, self.zero_based, size):
            yield {"documents": counts, "vocabulary": words, "labels": labels if labelled else None}

    def _column(self, path: Path, columns: list[str], setting: str) -> int | None:
        """The position of the column that a setting names. `id` and `target` may name none if left at their default."""
        name = getattr(self, setting)
        index = 0 if (setting, name, columns) == ("text", "text", ["1"]) else find_column(columns, name)
        if index is None and (setting == "text" or name not in (None, getattr(CorpusFile, setting))):
            raise missing_column(path, setting, name, columns, " Or set delimiter." * (columns == ["1"]))
        return index


def _name_at(table: Table, position: int | None) -> str | None:
    return None if position is None else table.columns[position]


def _frame(names: list[str], rows: list[list[str]], without: Collection[int | None] = ()) -> pd.DataFrame:
    """The named columns, except those at the positions `without`. A repeated name gets its position as a suffix."""
    first = {name: index for index, name in reversed(list(enumerate(names)))}
    columns = {
        name if first[name] == index else f"{name}.{index + 1}": [row[index] for row in rows]
        for index, name in enumerate(names)
        if name and index not in without
    }
    return pd.DataFrame(columns, index=range(len(rows)), dtype=object)
