"""Cuts text into words and punctuation, in any script.

Saved models depend on these rules: a change here changes how they read new text.
"""

import re
import unicodedata
from collections.abc import Callable

import regex

_LINK = regex.compile(r"(?:https?://|\bwww\.)[!-~]+")
_EMAIL = regex.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++\.[\w.-]*\w", regex.ASCII)
_BLANK_LINE = regex.compile(r"\n[ \t\r]*+\n")
# The apostrophe of "it 's" or "didn ' t", with any space after it.
_DETACHED_ENDING = re.compile(r"'(?:(?<=\w ') ?|(?<=\w') )(?=(?:t|s|d|m|re|ve|ll)\b)", re.IGNORECASE)
_APOSTROPHE = regex.compile(r"[’‘ʼ´`＇\x92]")
_INVISIBLE = regex.compile(r"[\xad\u2060\ufeff\ufe0e\ufe0f]")
# NFKC on everything would take Thai's "am" apart and glue "TM" to brand names.
_VARIANT_FORMS = regex.compile(r"[\ufb00-\ufb06\uff01-\uffef\U0001d400-\U0001d7ff]+")

UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]&&[\p{L}\p{M}\p{Nl}]]"
_LETTER = rf"[[\p{{L}}\p{{Nd}}]--{UNSPACED}]"
_RUN = rf"{_LETTER}[{_LETTER}\p{{M}}]*+"
# Three groups: a run of a script without spaces, a word, and an emoji or punctuation.
_PIECE = regex.compile(
    rf"({UNSPACED}++)"
    rf"|({_RUN}(?:(?:['\-‐‑\u200c\u200d]|(?<=\d)[.,](?=\d)){_RUN})*+)"
    r"|([[\p{Emoji_Presentation}❤☹☺]&&\p{Extended_Pictographic}]|[\p{P}--[\p{Quotation_Mark}*_%#]]++)",
    regex.VERSION1,
)
# What _PIECE finds in ASCII text, several times faster.
_ASCII_PIECE = re.compile(r"()([^\W_]+(?:(?:['-]|(?<=\d)[.,](?=\d))[^\W_]+)*)|([-!&(),./:;?@\[\\\]{}]+)", re.ASCII)
_CHARACTER = regex.compile(r"\X")
_PUNCTUATION = regex.compile(r"[\p{P}\s]*")
_NUMBER_OR_LETTER = regex.compile(r"[\d.,'-]+|[\p{Latin}\p{Cyrillic}\p{Greek}]")

_TURKISH_LETTER = re.compile("[ıİşŞğĞ]")

_AUXILIARIES = "are could did do does had has have is might must need should was were would"
_NEGATED_VERBS = {
    **{verb + ending: verb for verb in _AUXILIARIES.split() for ending in ("n't", "nt")},
    "ain't": "is",
    "can't": "can",
    "cannot": "can",
    "cant": "can",
    "shan't": "shall",
    "won't": "will",
    "wont": "will",
}
_ENGLISH_ENDING = regex.compile(r"(?:'(?:s|d|m|re|ve|ll)){1,2}$", regex.IGNORECASE)
# French and Italian: "l'écran", "dell'acqua".
_ELIDED_START = regex.compile(
    r"(?:[cdjlmnst]|(?:jus|lors|puis|quoi)?qu|(?:a|da|de|ne|su|que)ll|un|quest)'(?=\w)", regex.IGNORECASE
)


def clean(text: str) -> str:
    """The text without links and typographic variants. Links and paragraph breaks become full stops."""
    if "://" in text or "www." in text:
        text = _LINK.sub(" . ", text)
    if "@" in text:
        text = _EMAIL.sub(" . ", text)
    if not text.isascii() or "`" in text:
        text = _plain_characters(text)
    if "'" in text:
        text = _attach_endings(text)
    if "\n" in text:
        text = _BLANK_LINE.sub(" . ", text)
    return text


def _plain_characters(text: str) -> str:
    text = _INVISIBLE.sub("", text)
    text = _APOSTROPHE.sub("'", text)
    text = _VARIANT_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
    return unicodedata.normalize("NFC", text)


def _attach_endings(text: str) -> str:
    """Some corpora come as "did n't", "didn ' t" or "it 's"."""
    *heads, tail = _DETACHED_ENDING.split(text.replace(" n't", "n't"))
    return "'".join([*map(str.rstrip, heads), tail])


def cut(chunk: str, segment: Callable[[str], list[str]], *, english: bool) -> list[str]:
    """The words, emoji and punctuation marks in a stretch of clean text. Quotes and emphasis marks are left out.

    `segment` cuts a run of a script without spaces.
    """
    pattern = _ASCII_PIECE if chunk.isascii() else _PIECE
    pieces = []
    for unspaced, word, mark in pattern.findall(chunk):
        if unspaced:
            pieces += segment(unspaced)
        elif word:
            pieces += _undo_contraction(word, english)
        else:
            pieces.append(mark)
    return pieces


def overlapping_runs(text: str, length: int) -> list[str]:
    characters = _CHARACTER.findall(text)
    n_runs = max(1, len(characters) - length + 1)
    return ["".join(characters[start : start + length]) for start in range(n_runs)]


def _undo_contraction(word: str, english: bool) -> list[str]:
    if "'" in word:
        word = _ENGLISH_ENDING.sub("", word)
    lowered = word.lower()
    if lowered in _NEGATED_VERBS and (english or "'" in word):  # without its apostrophe, "dont" may be French
        return [_NEGATED_VERBS[lowered], "not"]
    if "'" not in word:
        return [word]
    if english and lowered.endswith("n't"):  # misspelt, as in "dosen't"
        return ["not"]
    elided = _ELIDED_START.match(word)
    if elided is None:
        return [word]
    rest = word[elided.end() :]
    return ["ne", rest] if elided[0].lower() == "n'" else [rest]


def fold(word: str) -> str:
    """Lower case, in the form that word lists are compared in."""
    if word.isascii():
        return word.lower()
    # Python lowers the Turkish İ to an i with a second dot.
    return unicodedata.normalize("NFC", word.replace("İ", "i").replace("’", "'").lower())


def fold_turkish(word: str) -> str:
    """`fold` for Turkish and Azerbaijani, in which the lower case of I has no dot."""
    composed = unicodedata.normalize("NFC", word)
    return fold(composed.replace("I", "ı")).replace("i\u0307", "i")


def fold_mixed(word: str) -> str:
    """`fold` for Turkish among other languages: a word is taken as Turkish if it has a letter that they lack."""
    return fold_turkish(word) if _TURKISH_LETTER.search(word) else fold(word)


FOLDS = {"standard": fold, "turkish": fold_turkish, "mixed": fold_mixed}


def is_punctuation(piece: str) -> bool:
    return not piece.isalnum() and _PUNCTUATION.fullmatch(piece) is not None


def is_number_or_letter(piece: str) -> bool:
    return (len(piece) == 1 or piece[0].isdigit()) and _NUMBER_OR_LETTER.fullmatch(piece) is not None
