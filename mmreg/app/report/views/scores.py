"""The run's scores, beside its baselines'."""

from mmreg.app import scores
from mmreg.app.report.subjects import Subject
from mmreg.app.report.view import View


def describe(subject: Subject) -> View:
    result = subject.result
    return View("Scores", {"held_out": scores.held_out(result), "of_last_fit": scores.of_last_fit(result)})
