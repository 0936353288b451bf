"""The conclusion in Markdown, for conclusion.md and for the description of the comparison's MLflow run."""

import re
from collections.abc import Iterable, Iterator, Mapping

from mmreg.app.studies.comparison.conclusion import Conclusion
from mmreg.app.studies.comparison.jobs import Job

_LONGEST = 5000  # characters, which every MLflow store takes in a tag
# All but what is plain in Markdown: so no HTML, link, picture, emphasis or emoji code.
_ACTIVE = re.compile(r"""[^\w =+,.:;()%'"/-]|:(?! )|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.""", re.IGNORECASE)


def markdown(conclusion: Conclusion, links: Mapping[Job, str], remarks: Iterable[str]) -> str:
    """`links` has the address of each fit that has one."""
    lines = [f"**{_as_text(sentence)}**\n" for sentence in conclusion.opening]
    for point in conclusion.points:
        lines += [f"{_as_text(point.lead)}\n", *(f"- {_as_text(detail)}" for detail in point.details), ""]
    lines += [f"{_as_text(note)}\n" for note in [*conclusion.notes, *remarks]]
    lines += [*_table(conclusion.scoreboard), ""]
    lines += [f"- [Job {job.number}: {_as_text(job.label())}]({address})" for job, address in links.items()]
    return "\n".join(lines) + "\n"


def shortened(text: str) -> str:
    """The text, cut to fit in a description."""
    if len(text) <= _LONGEST:
        return text
    ending = "\n\nconclusion.md, among the artifacts, has the rest."
    whole_lines, _, _ = text[: _LONGEST - len(ending)].rpartition("\n")
    return whole_lines + ending


def _table(columns: Mapping[str, list[str]]) -> Iterator[str]:
    rows = [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    for row in rows:
        yield f"| {' | '.join(map(_as_text, row))} |"


def _as_text(text: str) -> str:
    return _ACTIVE.sub(lambda sign: f"&#{ord(sign[0])};", " ".join(text.split()))
