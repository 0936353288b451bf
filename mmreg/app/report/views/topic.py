"""The page of one topic or role, which scripts/topic.js fills in."""

from mmreg.app.report.subjects import Subject
from mmreg.app.report.view import View


def describe(subject: Subject) -> View:
    return View(None, {}, only="with-script")
