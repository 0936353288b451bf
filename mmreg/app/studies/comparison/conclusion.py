"""The multirun's conclusion, in sentences. The terminal, conclusion.md and MLflow all show these same ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mmreg.app.scores import BASELINES, SCORES
from mmreg.app.studies.comparison.jobs import COMPONENTS, UNREGULARIZED, baseline_of
from mmreg.app.studies.comparison.n_components import Choice
from mmreg.app.studies.comparison.settings import Setting, grouped
from mmreg.app.studies.comparison.verdicts import ENTROPIES, REAL, Change, Ranking, changes_in, compared_scores
from mmreg.app.terminal import number, number_or_blank

_MOST_CHANGES = 4  # that are put in words for one score
_MOST_NAMED = 3  # settings in the opening lines


class Point(NamedTuple):
    """A statement, and the evidence for it."""

    lead: str
    details: list[str]


class Conclusion(NamedTuple):
    opening: list[str]
    points: list[Point]
    notes: list[str]
    """What the intervals cover, and how to learn more."""
    scoreboard: dict[str, list[str]]
    """By column: a row for each setting, and then for each baseline."""


def conclude(settings: list[Setting], rankings: list[Ranking], choices: list[Choice]) -> Conclusion:
    changes = changes_in(rankings)
    opening = [choice.headline() for choice in choices]
    beside_choices = [change for change in changes if not (choices and _differs_in_size(change))]
    if beside_choices or not choices:
        opening += _opening(settings, beside_choices)
    points = [Point(choice.agreement(), []) for choice in choices]
    points += [_point(ranking) for ranking in rankings if ranking.changes or len(settings) == 1]
    notes = [*_coverage(settings, changes), *_hints(settings, rankings, choices)]
    return Conclusion(opening, points, notes, _scoreboard(settings))


def signed(value: float) -> str:
    return f"+{number(value)}" if value > 0 else number(value)


def _differs_in_size(change: Change) -> bool:
    return change.setting.first.differences.get(COMPONENTS) != change.against.first.differences.get(COMPONENTS)


def _opening(settings: list[Setting], changes: list[Change]) -> Iterator[str]:
    if len(settings) == 1:
        yield "The jobs differ only in their seeds, so any difference between them is the luck of the sampler."
    elif not changes:
        yield "No two settings have a score on the same data, so none is called best."
    pairs = grouped(changes, [{change.setting, change.against} for change in changes])
    are_few = len(settings) <= _MOST_NAMED + 1
    n_scores = len({change.metric for change in changes})
    telling = [pair for pair in pairs if _has_finding(pair) or (are_few and len(pair) == n_scores)]
    if changes and not telling:
        yield "No setting differs from its baseline by more than chance, as far as this multirun can tell."
    telling.sort(key=lambda pair: not _has_finding(pair))
    yield from map(_in_brief, telling[:_MOST_NAMED])
    if any(map(_has_finding, telling[_MOST_NAMED:])):
        yield "More differences follow."


def _has_finding(changes: list[Change]) -> bool:
    return any(change.verdict in (*REAL, "needs seeds") for change in changes)


def _in_brief(changes: list[Change]) -> str:
    """All the scores of two settings, in one sentence."""
    setting = changes[0].setting
    against = changes[0].against
    metrics: dict[str, list[str]] = {"better": [], "worse": []}
    for change in changes:
        if _has_finding([change]):
            is_reversed = change.setting is not setting
            is_better = (change.direction == "better") != is_reversed
            size = signed(-change.gap.mean if is_reversed else change.gap.mean)
            metrics["better" if is_better else "worse"].append(f"{change.metric} ({size})")
    clauses = [f"{direction} in {', '.join(names)}" for direction, names in metrics.items() if names]
    if not clauses:
        if not any(change.verdict for change in changes):
            return f"One fit of each can't show whether {setting.label} is better or worse than {against.label}."
        return f"{setting.label} is level with {against.label}: no difference is beyond chance."
    found = f"Against {against.label}, {setting.label}"
    if any(change.verdict == "needs seeds" for change in changes):
        return f"{found} scored {' and '.join(clauses)}, but with one seed that may be the luck of the sampler."
    return f"{found} is {' and '.join(clauses)}."


def _point(ranking: Ranking) -> Point:
    score = SCORES[ranking.metric]
    leader = ranking.settings[0]
    value = number(leader.mean(ranking.metric))
    title = score.title if score.name in score.title.lower() else f"{score.title}, or {score.name}"
    subject = f"{title} ({score.better} is better)"
    if ranking.changes:
        label = "the unregularized model" if leader.label == UNREGULARIZED else leader.label  # not "none is best"
        lead = f"{subject}: {label} {_standing(ranking.changes[0], value)}."
    else:
        values = [job.metrics[ranking.metric] for job in leader.jobs]
        lead = f"{subject}: {value}, and from {number(min(values))} to {number(max(values))} by seed."
    others = sorted(ranking.changes[1:], key=lambda change: not _has_finding([change]))
    details = [_sentence(change) for change in [*ranking.changes[:1], *others][:_MOST_CHANGES]]
    if len(ranking.changes) > _MOST_CHANGES:
        details.append(f"comparison.csv has all {len(ranking.changes)} comparisons.")
    if baselines := ranking.baselines():
        details.append(f"Baselines: {', '.join(f'{title} {number(each)}' for title, each in baselines.items())}.")
    return Point(lead, details)


def _standing(best_two: Change, value: str) -> str:
    if best_two.verdict in REAL:
        return f"is best, at {value}"
    if best_two.gap.mean == 0:
        return f"ties for the best score, {value}"
    return f"has the best score, {value}, but its lead may be chance"


def _sentence(change: Change) -> str:
    difference, lower, upper = change.gap.interval()
    setting = change.setting.label
    against = change.against.label
    if np.isnan(lower):
        return f"{setting} differs from {against} by {signed(difference)}, with no interval."
    size = f"{signed(difference)} (95% interval {signed(lower)} to {signed(upper)})"
    if change.verdict in REAL:
        return f"{setting} is {change.direction} than {against}: {size}."
    if lower <= 0 <= upper:
        return f"{setting} is level with {against}: {size}."
    doubt = "the luck of one seed" if change.verdict == "needs seeds" else "chance, among this many comparisons"
    return f"{setting} scored {change.direction} than {against}: {size}. That may be {doubt}."


def _coverage(settings: list[Setting], changes: list[Change]) -> Iterator[str]:
    held_out = "pairs of nodes" if settings[0].first.fitted.reads == "graph" else "documents"
    tested = [change for change in changes if change.verdict]
    for alike in grouped(tested, [(change.covers, _is_by_fold(change)) for change in tested]):
        names = ", ".join(dict.fromkeys(change.metric for change in alike))
        gap = alike[0].gap
        if not gap.covers_data:
            covered = "the luck of the sampler, but not that of the data"
        elif _is_by_fold(alike[0]):
            covered = "how the folds differ, in their data and in the luck of the sampler"
        elif gap.covers_sampler:
            covered = f"which {held_out} were held out, and the luck of the sampler, but not other training data"
        else:
            covered = f"which {held_out} were held out, but not the luck of the sampler, or other training data"
        yield f"The intervals of {names} cover {covered}."
    if len(tested) > 1:
        yield f'"Is better" and "is worse" allow for all {len(tested)} comparisons. Each interval stands for itself.'


def _is_by_fold(change: Change) -> bool:
    return change.gap.covers_data and len(change.setting.first.folds) > 1


def _hints(settings: list[Setting], rankings: list[Ranking], choices: list[Choice]) -> Iterator[str]:
    jobs = [job for setting in settings for job in setting.jobs]
    regularized = [job for job in jobs if job.config["regularizer"]]
    if regularized and len(settings) > 1 and not any(baseline_of(job, jobs) for job in regularized):
        yield "No run is without a regularizer and otherwise the same. Add [] to the regularizers."
    metrics = [ranking.metric for ranking in rankings]
    if apart := [name for name in dict.fromkeys(metrics) if metrics.count(name) > 1]:
        yield f"Settings are compared in {', '.join(apart)} only if they have the same data and held-out part."
    if "perplexity" in apart:
        yield "Perplexity also needs the same words, since any model does better with fewer."
    if any(len(job.folds) == 0 for job in jobs):
        yield "Nothing was held out, so there are no held-out scores. Set evaluation.folds=5 for them."
    if unsure := [change.metric for change in changes_in(rankings) if not change.gap.covers_sampler]:
        yield f"For verdicts on {', '.join(dict.fromkeys(unsure))}, add model.random_state=0,1,2."
    if any("stability" not in choice.scores for choice in choices):
        yield "Stability compares chains, so it is absent. Set model.n_chains=2 or more for it."


def _scoreboard(settings: list[Setting]) -> dict[str, list[str]]:
    metrics = [name for name in [*compared_scores(), *ENTROPIES] if any(setting.has(name) for setting in settings)]
    rows = [(setting.label, [setting.mean(name) for name in metrics]) for setting in settings]
    for prefix, title in BASELINES.items():
        of_settings = {setting: [setting.mean(prefix + name) for name in metrics] for setting in settings}
        scored = [setting for setting, values in of_settings.items() if np.isfinite(values).any()]
        # A baseline that reads the words has a row for each vocabulary.
        groups = grouped(scored, [setting.ground("perplexity") for setting in scored])
        for group in groups:
            label = f"baseline: {title}" if len(groups) == 1 else f"baseline: {title}, for {group[0].label}"
            rows.append((label, of_settings[group[0]]))
    columns = {"setting": [label for label, _ in rows]}
    for position, name in enumerate(metrics):
        columns[name] = [number_or_blank(values[position]) for _, values in rows]
    return columns
