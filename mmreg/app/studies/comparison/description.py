"""The conclusion in Markdown, for conclusion.md and for the description of the comparison's MLflow run."""

from collections.abc import Iterable, Mapping

from mmreg.app.markdown import as_text, table
from mmreg.app.studies.comparison.conclusion import Conclusion
from mmreg.app.studies.comparison.jobs import Job, labels_of


def markdown(conclusion: Conclusion, links: Mapping[Job, str], remarks: Iterable[str]) -> str:
    """`links` has the address of each fit that has one."""
    lines = [f"**{as_text(sentence)}**\n" for sentence in conclusion.opening]
    for point in conclusion.points:
        lines += [f"{as_text(point.lead)}\n", *(f"- {as_text(detail)}" for detail in point.details), ""]
    lines += [f"{as_text(note)}\n" for note in [*conclusion.notes, *remarks]]
    lines += [*table(conclusion.scoreboard), ""]
    lines += [f"- [Job {job.number}: {as_text(label)}]({links[job]})" for job, label in labels_of(links).items()]
    return "\n".join(lines) + "\n"
