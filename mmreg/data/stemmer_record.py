"""Notices when the installed stemmer isn't the one that a tokenizer was fitted with. PyStemmer's releases differ."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import TypedDict

from Stemmer import Stemmer

from mmreg.errors import InputError

# Words whose stems have changed between releases, in some language. A small corpus may have none of its own.
_PROBES = "asociacion emergency international israel jazz machen nie planet prices university users"


class StemmerRecord(TypedDict):
    """A release of PyStemmer, and the stem that it gave each of some words."""

    version: str
    stems: dict[str, str]


def record_stemmer(language: str, words: Iterable[str]) -> StemmerRecord:
    sample = sorted({*words, *_PROBES.split()})
    stems = Stemmer(language).stemWords(sample)
    return {"version": version("PyStemmer"), "stems": dict(zip(sample, stems, strict=True))}


def require_same_stemmer(language: str, record: StemmerRecord) -> None:
    """Recorded stems can't stand in for the stemmer, since new texts have new forms. So one that differs is refused."""
    stems_now = Stemmer(language).stemWords(list(record["stems"]))
    for (word, stem), stem_now in zip(record["stems"].items(), stems_now, strict=True):
        if stem_now != stem:
            raise InputError(
                f"The tokenizer was fitted with PyStemmer {record['version']}, which stems {word!r} as {stem!r}. The "
                f"installed one gives {stem_now!r}, so it would count words differently. Run "
                f"`pip install pystemmer=={record['version']}`, or fit again."
            )
