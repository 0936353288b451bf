"""The topics' shares in the groups of each column of data.by."""

from mmreg.app.report.subjects import Subject, Topics
from mmreg.app.report.view import View
from mmreg.evaluation.shares import SMALL_GROUP


def describe(subject: Subject) -> View | None:
    if not isinstance(subject, Topics) or not subject.grids:
        return None
    return View("Groups", {"grids": subject.grids, "small_group": SMALL_GROUP})
