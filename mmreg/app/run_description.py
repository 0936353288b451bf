"""A tracked fit's description in Markdown: its command, its warnings and its main findings."""

import shlex
from collections.abc import Iterator
from textwrap import shorten

import pandas as pd

from mmreg.app import code_sentences, files, findings, markdown, scores, sharing
from mmreg.app.config import Config
from mmreg.app.result import Result
from mmreg.app.terminal import number
from mmreg.evaluation.matching import STABLE

_MOST_LISTED = 5
_MOST_FINDINGS = 8
_LONGEST_LINE = 400


def command(arguments: list[str], config: Config) -> str:
    """The command line, without the store's address, which may have a password, and without what is withheld."""
    shown = []
    for argument in arguments:
        key, is_setting, _ = argument.partition("=")
        if key.lstrip("+") == "tracking.uri":
            continue
        is_withheld = is_setting and not sharing.may_show(key.lstrip("+"), config)
        shown.append(f"{key}={sharing.WITHHELD}" if is_withheld else argument)
    return markdown.as_code(f"python -m mmreg {shlex.join(shown)}".rstrip())


def of_unfinished(command: str, outcome: str = "") -> str:
    """The outcome comes first, since MLflow's page shows only a description's start unscrolled."""
    return _joined([markdown.as_text(outcome[: 4 * _LONGEST_LINE]), command])


def of_failure(command: str, error: Exception, config: Config) -> str:
    reason = "The error may quote the data, so only the terminal shows it." if sharing.withholds(config) else error
    return of_unfinished(command, f"The run failed. {reason}")


def of_result(command: str, result: Result) -> str:
    """Warnings come before findings, so that they are never what is cut."""
    result = sharing.for_page(result)
    warnings = list(result.warnings[:_MOST_LISTED])
    if len(result.warnings) > _MOST_LISTED:
        warnings.append(f"And {len(result.warnings) - _MOST_LISTED} more.")
    return _joined(
        [command, *_listed("Warnings", warnings), *_listed("Findings", list(_findings(result))), *_held_out(result)]
    )


def _joined(paragraphs: list[str]) -> str:
    return markdown.shortened("\n\n".join(filter(None, paragraphs)), files.REPORT)


def _listed(title: str, lines: list[str]) -> list[str]:
    items = [f"- {markdown.as_text(shorten(line, _LONGEST_LINE, placeholder=' …'))}" for line in lines]
    return [f"**{title}**", "\n".join(items)] if items else []


def _findings(result: Result) -> Iterator[str]:
    tables = result.tables
    if "label_shares" in tables:
        yield code_sentences.headline(result)
    for noun in ("topics", "roles"):
        if noun in tables and "label_shares" not in tables:
            share = "document_share" if noun == "topics" else "size"  # as in the report's Findings
            largest = tables[noun].nlargest(_MOST_LISTED, share).to_dict("records")
            listed = "; ".join(f"{row['name']} ({row[share]:.0%})" for row in largest)
            yield f"The largest of {len(tables[noun]):,} {noun}: {listed}."
    if "topics" in tables:
        yield from _strongest_effects(tables["topics"])
    headlines = [each for found in findings.in_short(tables).values() for each in findings.extremes(found)]
    for finding in [*headlines, *findings.of_groups(tables)][:_MOST_FINDINGS]:
        yield f"“{finding.name}” {finding.predicate}"
    if of_fit := scores.of_last_fit(result):
        yield "; ".join(f"{score.title}: {cell}" for score, cell in of_fit.items()) + "."


def _strongest_effects(topics: pd.DataFrame) -> Iterator[str]:
    """Of the topics whose interval leaves out zero, and which came back in other chains."""
    if "effect_low" not in topics:
        return
    if "stability" in topics:
        topics = topics[topics["stability"] >= STABLE]
    lowers = topics[topics["effect_high"] < 0].nsmallest(1, "effect")
    raises = topics[topics["effect_low"] > 0].nlargest(1, "effect")
    for change, rows in (("fall", lowers), ("rise", raises)):
        for row in rows.to_dict("records"):
            interval = f"95% interval {number(row['effect_low'])} to {number(row['effect_high'])}"
            size = f"{number(row['effect'])} for ten more points of share ({interval})"
            yield f"“{row['name']}” goes with the largest {change} in the target: {size}."


def _held_out(result: Result) -> list[str]:
    held_out = scores.held_out(result)
    if held_out is None:
        return []
    over = "a fifth of the data" if held_out.n_folds == 1 else f"mean ± deviation over {held_out.n_folds} folds"
    columns = {"Score": [score.title for score in held_out.scores], result.model.name: held_out.of_model}
    return [f"**Held out** ({over})", "\n".join(markdown.table(columns | held_out.of_baselines))]
