"""The comparison's verdicts in Markdown, as the description of its MLflow run."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd

from mmreg.app.scores import SCORES
from mmreg.app.studies.comparison import effects
from mmreg.app.studies.comparison.n_components import Choice
from mmreg.app.terminal import number

_LONGEST = 5000  # characters, which every MLflow store takes in a tag
# All but what is plain in Markdown: so no HTML, link, picture, emphasis or emoji code.
_ACTIVE = re.compile(r"[^\w =+,.()%'/-]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", re.IGNORECASE)


def describe(n_jobs: int, changes: pd.DataFrame, choices: list[Choice], remarks: Iterable[str]) -> str:
    """`changes` is the table of `effects.score_changes`."""
    lines = [f"This isn't a fit. It compares the {n_jobs} runs of a multirun.", *_verdicts(changes)]
    for choice in choices:
        best, _, rule = choice.recommendation
        subject = f" for {_as_text(choice.label)}" if choice.label else ""
        lines += ["", f"**Recommended{subject}: {best} topics.** {_as_text(rule)} {choice.agreement()}"]
    lines += [f"\n{_as_text(remark)}" for remark in remarks]
    text = "\n".join(lines)
    if len(text) <= _LONGEST:
        return text
    ending = "\n\nThe CSV files among the artifacts have the rest."
    whole_lines, _, _ = text[: _LONGEST - len(ending)].rpartition("\n")
    return whole_lines + ending


def _verdicts(changes: pd.DataFrame) -> Iterator[str]:
    by_job = effects.judged(changes).groupby(["setting", "regularizers", "seeds"], sort=False)
    for (setting, regularizers, seeds), rows in by_job:
        subject = _as_text(f"{setting} {regularizers}")
        pooling = "" if seeds == 1 else f", over {seeds} seeds"
        yield f"\n**{subject}** against no regularizer{pooling}:\n"
        for row in rows.to_dict("records"):
            change = f"{number(row['value'])}, a change of {effects.signed(row['difference'])}"
            verdict = "no verdict"
            if row["verdict"]:
                change += f", 95% interval {effects.interval(row['lower'], row['upper'])}"
                verdict = f"**{row['verdict']}**"
            yield f"- {row['metric']}: {verdict} ({change}; {SCORES[row['metric']].better} is better)"


def _as_text(text: str) -> str:
    return _ACTIVE.sub(lambda sign: f"&#{ord(sign[0])};", " ".join(text.split()))
