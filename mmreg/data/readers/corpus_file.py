"""The settings that describe a file of documents, and the choice of its reader."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from mmreg.data.corpus import Corpus
from mmreg.data.readers import parquet
from mmreg.data.readers.counts import Bags, read_vocabulary, vocabulary_beside
from mmreg.data.readers.delimited import opens_with_header, read_delimited
from mmreg.data.readers.files import chunks, existing, numbered_lines, plain_name, suffix
from mmreg.data.readers.matrices import read_matrix
from mmreg.data.readers.pairs import SPLITTERS, read_pairs
from mmreg.data.readers.records import read_jsonl, read_xlsx
from mmreg.data.readers.table import Table, find_column, missing_column
from mmreg.data.readers.texts import read_folder, read_lines, read_mallet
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


class CorpusFile(Settings):
    """A file or folder of documents. docs/data.md describes the formats and settings."""

    path: str | None = None
    text: str = "text"
    target: str | None = "label"
    id: str | None = "id"
    format: str = "auto"
    encoding: str = "utf-8"
    vocabulary: str | None = None
    delimiter: str | None = None
    decimal: str = "auto"
    quoted: bool = True
    sheet: str | None = None
    zero_based: bool = False

    def read(self) -> Corpus:
        [corpus] = self._read(None)
        return corpus

    def batches(self, size: int) -> Iterator[Corpus]:
        """The same rows as `read`, `size` at a time. Batches of counts may differ in their vocabularies."""
        require_whole("size", size, 1)
        return self._read(size)

    def _read(self, size: int | None) -> Iterator[Corpus]:
        require_choice("format", self.format, ["auto", *ENDINGS])
        require_choice("decimal", self.decimal, ["auto", ".", ","])
        path = existing(self.path, "path")
        format = self._format_of(path) if self.format == "auto" else self.format
        if path.is_dir() != (format == "folder") and format != "parquet":
            raise InputError(f"format is {format}, but {path} is a {'folder' if path.is_dir() else 'file'}.")
        holds_counts = format in ("uci", "mm", *SPLITTERS)
        if self.vocabulary is not None and (not holds_counts or format == "blitzer"):
            raise InputError(f"vocabulary is for formats that number their words, and {path} is read as {format}.")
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
        table = self._table(path, format)
        chosen: dict[str, int | None] = {}
        for rows in chunks(table.rows, size):
            chosen = chosen or {
                field: self._column(path, table.columns, setting)
                for field, setting in {"documents": "text", "labels": "target", "ids": "id"}.items()
            }
            cells = [list(column) for column in zip(*rows, strict=True)]
            others = {
                name: cells[index]
                for index, name in enumerate(_distinct(table.columns))
                if name and index not in chosen.values()
            }
            yield {field: cells[index] for field, index in chosen.items() if index is not None} | {
                "columns": pd.DataFrame(others, index=range(len(rows)), dtype=object),
                "target_name": self.target or "label",
                "semicolons": table.semicolons,
            }

    def _table(self, path: Path, format: str) -> Table:
        if format in ("csv", "tsv"):
            return read_delimited(path, self.encoding, self.delimiter, self.quoted, self.text, self.id)
        if format == "xlsx":
            return read_xlsx(path, self.sheet, self.text, self.id)
        if format == "parquet":
            return parquet.read_parquet(path)
        readers = {"jsonl": read_jsonl, "lines": read_lines, "mallet": read_mallet, "folder": read_folder}
        return readers[format](path, self.encoding)

    def _count_parts(self, path: Path, format: str, size: int | None) -> Iterator[dict[str, Any]]:
        labelled = self._column(path, ["label"] if format in ("svmlight", "blitzer") else [], "target") is not None
        self._column(path, [], "id")
        for bags in self._bags(path, format, size):
            labels = bags.labels if labelled else None
            yield {"documents": bags.counts, "vocabulary": bags.vocabulary, "labels": labels}

    def _bags(self, path: Path, format: str, size: int | None) -> Iterator[Bags]:
        listed = existing(self.vocabulary, "vocabulary") if self.vocabulary else vocabulary_beside(path)
        words = read_vocabulary(listed, self.encoding) if listed and format != "blitzer" else None
        if format in SPLITTERS:
            yield from read_pairs(path, format, self.encoding, words, self.zero_based, size)
            return
        whole = read_matrix(path, self.encoding, words, uci=format == "uci")
        step = size or whole.counts.shape[0] or 1
        for start in range(0, whole.counts.shape[0], step):
            yield Bags(whole.counts[start : start + step], whole.vocabulary)

    def _column(self, path: Path, columns: list[str], setting: str) -> int | None:
        """Only the id and target columns may be absent, and only under their default names."""
        name = getattr(self, setting)
        index = find_column(columns, name)
        if index is None and (setting == "text" or name not in (None, getattr(CorpusFile, setting))):
            raise missing_column(path, setting, name, columns)
        return index


def _distinct(names: list[str]) -> list[str]:
    """Numbers the later columns of a repeated name by their position."""
    first = {name: index for index, name in reversed(list(enumerate(names)))}
    return [name if not name or first[name] == index else f"{name}.{index + 1}" for index, name in enumerate(names)]
