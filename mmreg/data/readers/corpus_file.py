"""The settings that describe a file of documents, and the choice of its reader."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from scipy import sparse

from mmreg.data.categories import unify
from mmreg.data.corpus import Corpus
from mmreg.data.readers import parquet
from mmreg.data.readers.count_tables import read_count_table
from mmreg.data.readers.counts import COUNT_FORMATS, find_vocabulary, read_counts
from mmreg.data.readers.delimited import DelimitedFile, opens_with_header, read_delimited
from mmreg.data.readers.delimiters import quote_mark
from mmreg.data.readers.files import existing, first_line, plain_name, suffix, within_memory
from mmreg.data.readers.json_tables import read_json
from mmreg.data.readers.matrices import has_banner
from mmreg.data.readers.statistical import read_statistical
from mmreg.data.readers.table import NestedCell, Table, find_column, folded, missing_column, without_error_cells
from mmreg.data.readers.text_column import text_columns
from mmreg.data.readers.texts import read_folder, read_lines, read_mallet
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
    "stata": (".dta",),
    "sas": (".sas7bdat", ".xpt"),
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
TABLE_FORMATS = ("csv", "tsv", "xlsx", "parquet", "jsonl", "json", "stata", "sas")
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
# For files that aren't read, the format that their own program should save them in.
_SAVE_AS = {
    **dict.fromkeys([".sav", ".zsav", ".por"], "Stata's .dta, which keeps the value labels"),
    **dict.fromkeys([".xls", ".xlsb", ".ods", ".numbers"], ".xlsx"),
    **dict.fromkeys([".rds", ".rdata", ".rda", ".feather", ".pkl", ".pickle"], "Parquet or CSV"),
}
_UNTELLING_ENDINGS = ("", ".txt", ".text", ".review", ".train", ".test")  # the file's first lines decide
_PLAIN_READERS = {"lines": read_lines, "mallet": read_mallet, "folder": read_folder}
_ONE_UNNAMED_COLUMN = ["1"]
_ROWS_TO_JUDGE_BY = 1000


class _Located(NamedTuple):
    path: Path
    format: str


class _Column(NamedTuple):
    name: str
    cells: list[str]


class _Part(NamedTuple):
    """What a file gives for one batch of rows."""

    documents: list[str] | sparse.csr_array
    vocabulary: list[str] | None = None
    text_column: str | None = None
    ids: _Column | None = None
    labels: _Column | None = None
    columns: pd.DataFrame | None = None
    semicolons: bool = False


class CorpusFile(Settings):
    """A file or folder of documents. docs/reference/data.md describes the formats and settings."""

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

    def table(self, errors: str = "strict") -> pd.DataFrame:
        """Every named column of a file in one of the `TABLE_FORMATS`, in text cells like those of `read`.

        No text column is needed: the header is the first row that is as wide as the table. With
        errors="replace", bytes of a CSV file that can't be decoded become U+FFFD, for a caller who needs few columns.
        """
        path, format = self._locate(as_table=True)
        with within_memory(path):
            table = self._open(path, format, text=None, errors=errors)
            rows = list(table.rows)
            if not rows:
                raise InputError(f"{path} holds no rows.")
            return _frame(table.columns, rows)

    def find_text(self) -> str:
        """`text`, or if the table has no such column, its one column of free text. Several such columns are refused."""
        try:
            with warnings.catch_warnings(action="ignore"):  # the real reading will warn
                candidates = self._columns_instead_of_text()
        except InputError:
            return self.text  # the real reading will say what is wrong
        if len(candidates) > 1:
            raise missing_column(self.path, "text", self.text, candidates, " Each of these holds texts.")
        return candidates[0] if candidates else self.text

    def _columns_instead_of_text(self) -> list[str]:
        path, format = self._locate()
        if format not in TABLE_FORMATS or self.format == "counts":
            return []
        with within_memory(path):
            with suppress(InputError):
                columns = self._open(path, format, self.text).columns
                if columns == _ONE_UNNAMED_COLUMN or folded(self.text) in map(folded, columns):
                    return []
            table = self._open(path, format, text=None)
            rows = list(islice(table.rows, _ROWS_TO_JUDGE_BY))
        if self.header is False or find_column(table.columns, self.text) is not None:
            return []
        return [name for name in text_columns(table.columns, rows) if name not in (self.id, self.target)]

    def holds_counts(self) -> bool:
        return self.format == "counts" or self._locate().format in COUNT_FORMATS

    def read_as(self) -> str:
        """The file's format, with "auto" settled."""
        return "counts" if self.format == "counts" else self._locate().format

    def vocabulary_file(self) -> Path | None:
        """The file that names the words, for a format that numbers them."""
        path, format = self._locate()
        return find_vocabulary(path, self.vocabulary) if format in COUNT_FORMATS and format != "blitzer" else None

    def uses(self, setting: str) -> bool:
        """Whether the setting means anything for this file's format."""
        return setting not in USED_BY or self._locate().format in USED_BY[setting]

    def _locate(self, *, as_table: bool = False) -> _Located:
        """Check the settings, and return the path and its format. A table of counts has the format of its table."""
        require_choice("format", self.format, ["auto", *ENDINGS])
        require_choice("decimal", self.decimal, ["auto", ".", ","])
        require_switch("header", self.header, or_auto=True)
        if not self.quoted and not is_auto(self.quote) and quote_mark(self.quote):
            raise InputError(f"quoted=false contradicts quote={self.quote}. Leave one out.")
        path = existing(self.path, "path")
        if as_table and self.format == "auto" and path.is_file() and suffix(path) == ".txt":
            format = "tsv"  # as a spreadsheet saves it
        else:
            format = self._format_of(path) if self.format in ("auto", "counts") else self.format
        if as_table or self.format == "counts":
            if format == "lines" and self.format != "lines":  # a spreadsheet saved as .txt
                format = "tsv"
            if format not in TABLE_FORMATS:
                raise InputError(f"{path} is read as {format}, but a table must be one of: {', '.join(TABLE_FORMATS)}.")
        if path.is_dir() != (format == "folder") and format != "parquet":
            raise InputError(f"format is {format}, but {path} is a {'folder' if path.is_dir() else 'file'}.")
        if self.vocabulary is not None and (format not in COUNT_FORMATS or format == "blitzer"):
            raise InputError(f"vocabulary is for formats that number their words, and {path} is read as {format}.")
        return _Located(path, format)

    def _format_of(self, path: Path) -> str:
        if path.is_dir():
            return "parquet" if parquet.holds_parquet(path) else "folder"
        name = plain_name(path).lower()
        for format, endings in ENDINGS.items():
            if name.endswith(endings):
                return format
        if suffix(path) in _SAVE_AS:
            raise InputError(f"mmreg doesn't read {suffix(path)} files. Save {path} as {_SAVE_AS[suffix(path)]}.")
        if name.startswith("docword.") and self.format != "counts":
            return "uci"
        if suffix(path) in _UNTELLING_ENDINGS and ".vw" not in path.suffixes:
            if "#label#:" in first_line(path, self.encoding):
                return "blitzer"
            if has_banner(path, self.encoding):
                return "mm"
            is_set_up_as_table = self.text != CorpusFile.text or self.delimiter is not None or self.header is True
            if is_set_up_as_table or opens_with_header(path, self.encoding, self.text):
                return "csv"
            if suffix(path) in (".txt", ".text"):
                return "lines"
        raise InputError(
            f"{path} isn't named like a format that mmreg reads. Set format to one of: {', '.join(ENDINGS)}."
        )

    def _read(self, size: int | None) -> Iterator[Corpus]:
        path, format = self._locate()
        self._warn_of_unused_settings(path, format)
        n_read = 0
        for part in self._parts(path, format, size):
            corpus = self._as_corpus(path, part, first_row=n_read + 1)
            n_read += len(corpus)
            yield corpus
        if n_read == 0:
            raise InputError(f"{path} holds no documents.")

    def _warn_of_unused_settings(self, path: Path, format: str) -> None:
        for setting, formats in USED_BY.items():
            read_as = "counts" if setting == "text" and self.holds_counts() else format
            if read_as not in formats and getattr(self, setting) != getattr(CorpusFile, setting):
                message = f"{setting} has no effect, since {path} is read as {read_as}."
                warnings.warn(message, MmregWarning, stacklevel=4)

    def _as_corpus(self, path: Path, part: _Part, first_row: int) -> Corpus:
        n_rows = len(part.documents) if isinstance(part.documents, list) else part.documents.shape[0]
        row_numbers = list(range(first_row, first_row + n_rows))
        return Corpus(
            ids=part.ids.cells if part.ids else list(map(str, row_numbers)),
            documents=part.documents,
            vocabulary=part.vocabulary,
            labels=unify(label.strip() or None for label in part.labels.cells) if part.labels else None,
            columns=pd.DataFrame(index=range(n_rows)) if part.columns is None else part.columns,
            name=path.absolute().name,
            target_name=part.labels.name if part.labels else str(self.target or "label"),
            decimal=self.decimal,
            semicolons=part.semicolons,
            row_numbers=row_numbers,
            id_column=part.ids.name if part.ids else None,
            text_column=part.text_column,
        )

    def _parts(self, path: Path, format: str, size: int | None) -> Iterator[_Part]:
        with within_memory(path):
            if self.format == "counts":
                yield from self._count_table_parts(path, format, size)
            elif format in COUNT_FORMATS:
                yield from self._count_parts(path, format, size)
            else:
                yield from self._text_parts(path, format, size)

    def _text_parts(self, path: Path, format: str, size: int | None) -> Iterator[_Part]:
        table = self._open(path, format, self.text)
        while rows := list(islice(table.rows, size)):
            text_at = self._text_position(path, table.columns)
            target_at = self._position(path, table.columns, "target")
            id_at = self._position(path, table.columns, "id")
            yield _Part(
                documents=_texts(path, table.columns[text_at], [row[text_at] for row in rows]),
                text_column=table.columns[text_at],
                ids=_column_at(id_at, table.columns, rows),
                labels=_column_at(target_at, table.columns, rows),
                columns=_frame(table.columns, rows, without=[text_at, target_at, id_at]),
                semicolons=table.semicolons,
            )

    def _count_table_parts(self, path: Path, format: str, size: int | None) -> Iterator[_Part]:
        table = self._open(path, format, text=None)
        id_at = self._position(path, table.columns, "id")
        target_at = self._position(path, table.columns, "target")
        if id_at is None:
            id_at = _position_of_row_names(table.columns, format)
        others = [position for position in (id_at, target_at) if position is not None]
        for bags, cells in read_count_table(path, table, others, self.decimal, size):
            yield _Part(
                documents=bags.counts,
                vocabulary=bags.vocabulary,
                ids=None if id_at is None else _Column(table.columns[id_at], cells[id_at]),
                labels=None if target_at is None else _Column(table.columns[target_at], cells[target_at]),
                semicolons=table.semicolons,
            )

    def _count_parts(self, path: Path, format: str, size: int | None) -> Iterator[_Part]:
        columns = ["label"] if format in ("svmlight", "blitzer") else []
        is_labelled = self._position(path, columns, "target") is not None
        self._position(path, [], "id")  # refuses a column of ids, which these formats lack
        for bags in read_counts(path, format, self.encoding, self.vocabulary, self.zero_based, size):
            labels = _Column("label", bags.labels) if is_labelled and bags.labels is not None else None
            yield _Part(bags.counts, bags.vocabulary, labels=labels)

    def _open(self, path: Path, format: str, text: str | None, errors: str = "strict") -> Table:
        if format in _PLAIN_READERS:
            return _PLAIN_READERS[format](path, self.encoding)
        if format in ("csv", "tsv"):
            file = DelimitedFile(path, self.encoding, self.delimiter, self.quote if self.quoted else None, errors)
            table = read_delimited(file, bool(self.header), text, self.id)
        elif format == "xlsx":
            from mmreg.data.readers.xlsx import read_xlsx  # openpyxl is slow to import

            table = read_xlsx(path, self.sheet, bool(self.header), text, self.id)
        elif format == "parquet":
            table = parquet.read_parquet(path, self.id)
        elif format in ("stata", "sas"):
            table = read_statistical(path, format, self.encoding)
        else:
            table = read_json(path, self.encoding, text, self.id)
        return without_error_cells(path, table, self.id)

    def _text_position(self, path: Path, columns: list[str]) -> int:
        if columns == _ONE_UNNAMED_COLUMN and self.text == CorpusFile.text:
            return 0
        position = find_column(columns, self.text)
        if position is None:
            raise self._no_column(path, columns, "text")
        return position

    def _position(self, path: Path, columns: list[str], setting: str) -> int | None:
        """The position of the column that `id` or `target` names. Left at its default, it may name none."""
        name = getattr(self, setting)
        position = find_column(columns, name)
        if position is None and name not in (None, getattr(CorpusFile, setting)):
            raise self._no_column(path, columns, setting)
        return position

    def _no_column(self, path: Path, columns: list[str], setting: str) -> InputError:
        advice = " Or set delimiter." if columns == _ONE_UNNAMED_COLUMN else ""
        return missing_column(path, setting, getattr(self, setting), columns, advice)


def _texts(path: Path, name: str, cells: list[str]) -> list[str]:
    for cell in cells:
        if isinstance(cell, NestedCell):
            raise InputError(
                f"The column {name!r} of {path} must hold texts or lists of tokens, and not data such as {cell[:60]}. "
                "Set text to another column, or take the texts out of this one first."
            )
    return cells


def _position_of_row_names(columns: list[str], format: str) -> int | None:
    """Row names come first in a file of text, and anywhere in Parquet."""
    candidates = columns if format == "parquet" else columns[:1]
    return next((position for position, name in enumerate(candidates) if name in ROW_NAMES), None)


def _column_at(position: int | None, names: list[str], rows: list[list[str]]) -> _Column | None:
    return None if position is None else _Column(names[position], [row[position] for row in rows])


def _frame(names: list[str], rows: list[list[str]], without: Collection[int | None] = ()) -> pd.DataFrame:
    """The named columns, except those at the positions `without`. A repeated name gets its position as a suffix."""
    columns = {}
    seen = set()
    for position, name in enumerate(names):
        unique_name = f"{name}.{position + 1}" if name in seen else name
        seen.add(name)
        if name and position not in without:
            columns[unique_name] = [row[position] for row in rows]
    return pd.DataFrame(columns, index=range(len(rows)), dtype=object)
