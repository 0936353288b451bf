"""Rewrites dates from other languages and programs in the forms that mmreg.data.dates knows."""

import calendar
import re

# Dutch, French, German, Italian, Portuguese, Russian, Spanish and Turkish, as they stand after a day.
_MONTHS = (
    "januari janvier janv januar jänner gennaio gen janeiro января enero ene ocak",
    "februari février févr februar febbraio fevereiro fev февраля febrero şubat",
    "maart mrt mars märz mär mrz marzo março марта mart",
    "avril avr aprile abril abr апреля nisan",
    "mei mai maggio mag maio мая mayo mayıs",
    "juni juin giugno giu junho июня junio haziran",
    "juli juillet juil luglio lug julho июля julio temmuz",
    "augustus août agosto ago августа ağustos",
    "septembre settembre set setembro сентября septiembre eylül",
    "oktober okt octobre ottobre ott outubro out октября octubre ekim",
    "novembre novembro ноября noviembre kasım",
    "décembre déc dezember dez dicembre dic dezembro декабря diciembre aralık",
)
_IN_ENGLISH = {name: calendar.month_name[number] for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_DAY_AND_MONTH = re.compile(
    r"^(?P<day>\d\d?)(?:\.|er|º)? (?:de )?(?P<month>[^\W\d]+)\.? (?:de )?(?P<year>\d{4})(?: г\.)?"
)

# Each pattern with what replaces it, in the order in which they apply.
_REWRITES = (
    (r"^\[(.+)\]$", r"\1"),  # a chat's or a log's [31/01/2024, 10:15:00]
    (r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일] ?", r"\1-\2-\3 "),
    (r"(\d{4}) ?[年년] ?(\d\d?) ?[月월]", r"\1-\2-1"),
    (r"(\d\d?) ?[時时시] ?(\d\d) ?[分분] ?(\d\d) ?[秒초]", r"\1:\2:\3"),
    (r"(\d\d?) ?[時时시] ?(\d\d) ?[分분]", r"\1:\2"),
    (r"^(\d{4})\. (\d\d?)\. (\d\d?)\.?", r"\1-\2-\3"),  # Korean and Hungarian
    (r"^(\d\d?)\. (\d\d?)\. (\d{4})", r"\1.\2.\3"),  # Czech
    (r"^(\d{4})(\d\d)(\d\d)T(\d\d):?(\d\d):?(\d\d)", r"\1-\2-\3T\4:\5:\6"),  # ISO 8601's basic form
    (r"(?<=[A-Za-z/]\d{4}):(?=\d\d:)", " "),  # SAS's and Apache's 02JAN2024:13:54:26
    (r" (\d\d?)\.(\d\d)\.(\d\d)$", r" \1:\2:\3"),  # a Finnish or Danish clock
    (r"(?<=\d{4}),? (?:um|à|om|alle|às|a las) (?=\d)", " "),
    (r"(?i)\b([ap])\. ?m\.", r"\1m"),
    (r"(?<=[\dZ])\[[\w/+-]+\]$", ""),  # Java's +01:00[Europe/Paris]
    (r"(?<=\d) [A-Z][a-z]+/[\w/-]+$", ""),  # a place such as Europe/Berlin leaves the zone unknown
)
_COMPILED = [(re.compile(pattern), replacement) for pattern, replacement in _REWRITES]
_YEAR_OR_DAY = re.compile(r"\d\d")


def respell_date(text: str) -> str:
    """Any other text may change too, but doesn't become a date."""
    text = " ".join(text.split())
    if not _YEAR_OR_DAY.search(text):
        return text
    text = _DAY_AND_MONTH.sub(_with_english_month, text)
    for pattern, replacement in _COMPILED:
        text = pattern.sub(replacement, text)
    return text.rstrip()


def _with_english_month(date: re.Match[str]) -> str:
    month = _IN_ENGLISH.get(date["month"].lower(), date["month"])
    return f"{date['day']} {month} {date['year']}"
