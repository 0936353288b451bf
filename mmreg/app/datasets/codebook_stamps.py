"""The column `codebook` of to_check.csv, which shows whether texts were coded before a code was added.

Such texts would count as not having the code, so that its percentage and its whole interval would be too low.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from mmreg.app.files import short_hash
from mmreg.data.categories import key as spelling_key
from mmreg.errors import InputError

_MOST_NAMED = 5


class Batch(NamedTuple):
    """The rows of one file that have one stamp: those of the latest round, or those of all the rounds before."""

    file: str
    stamp: str

    @property
    def is_earlier(self) -> bool:
        return self.stamp.endswith(" earlier")


def stamp(codes: Collection[str], is_earlier: bool = False) -> str:
    """The same in any order of the codes. `is_earlier` is for rows that were coded before the sheet was written."""
    names = sorted(str(spelling_key(code)) for code in codes)
    digest = f"c{short_hash(repr(names))[:6]}"
    return f"{digest} earlier" if is_earlier else digest


def refuse_if_codes_are_newer(batch: Batch, n_rows: int, used: Collection[Any], codes: Sequence[str]) -> None:
    """A batch that has used a code was coded, or looked through again, with that code in mind."""
    if batch.stamp == stamp(codes, batch.is_earlier):
        return
    unused = [code for code in codes if code not in used]
    lone_addition = [code for code in codes if batch.stamp == stamp(set(codes) - {code}, batch.is_earlier)]
    doubted = [code for code in unused if code in lone_addition] if lone_addition else unused
    if not doubted:
        return
    named = ", ".join(f"{code!r:.60}" for code in doubted[:_MOST_NAMED])
    if len(doubted) > _MOST_NAMED:
        named += f" or {len(doubted) - _MOST_NAMED:,} more"
    change = "has gained a code" if lone_addition else "has changed"
    rows = "rows from earlier rounds" if batch.is_earlier else "newly coded rows"
    raise InputError(
        f"The codebook {change} since {batch.file} was written, and none of that file's {n_rows:,} {rows} has "
        f"{named}. Texts that were coded without a code in mind would make its percentage too low. Look through "
        "them, and add each new code where it applies. Then delete the file's column codebook, to say that you have."
    )
