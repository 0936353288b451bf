"""The comparison's verdicts in Markdown, as the description of its MLflow run."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd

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
        subject = f" for {_as_text(choice.label)}" * bool(choice.label)
        lines += ["", f"**Recommended{subject}: {best} topics.** {_as_text(rule)} {choice.agreement()}"]
    lines += [f"\n{_as_text(remark)}" for remark in remarks]
    text = "\n".join(lines)
    ending = "\n\nThe CSV files among the artifacts have the rest."
    return text if len(text) <= _LONGEST else text[: _LONGEST - len(ending)].rpartition("\n")[0] + ending


def _verdicts(changes: pd.DataFrame) -> Iterator[str]:
    compared = changes[changes["difference"].notna() & changes["metric"].isin(effects.BETTER)]
    if (is_pooled := compared["seeds"] > 1).any():
        compared = compared[is_pooled]
    for (setting, regularizers, seeds), rows in compared.groupby(["setting", "regularizers", "seeds"], sort=False):
        subject = _as_text(f"{setting} {regularizers}")
        yield f"\n**{subject}** against no regularizer{f', over {seeds} seeds' * (seeds > 1)}:\n"
        for row in rows.to_dict("records"):
            interval = f", 95% interval {effects.interval(row['lower'], row['upper'])}" * bool(row["verdict"])
            change = f"{number(row['value'])}, a change of {effects.signed(row['difference'])}{interval}"
            verdict = f"**{row['verdict']}**" if row["verdict"] else "no verdict"
            yield f"- {row['metric']}: {verdict} ({change}; {effects.BETTER[row['metric']]} is better)"


def _as_text(text: str) -> str:
    return _ACTIVE.sub(lambda sign: f"&#{ord(sign[0])};", " ".join(text.split()))
