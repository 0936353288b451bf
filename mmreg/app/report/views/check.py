"""Coding the random sample in the page. scripts/check.js runs it."""

import json

from mmreg.app import files
from mmreg.app.report.subjects import Subject, Topics
from mmreg.app.report.view import View
from mmreg.topics import coding

_PART_OF_PAGE = 0.25
_OF_CODED_TEXT = 240  # characters, which are enough to recognize it


def describe(subject: Subject) -> View | None:
    if not isinstance(subject, Topics) or "label_shares" not in subject.tables or subject.texts != "shown":
        return None
    name = files.sheet_among(subject.tables) or files.TO_CHECK
    sheet = subject.tables[name]
    coded = sheet[sheet["codes"] != ""]
    waiting = sheet[sheet["codes"] == ""]
    sizes = waiting["text"].map(lambda text: len(text.encode())).cumsum()
    shown = waiting[sizes <= _PART_OF_PAGE * 1e6 * subject.settings.megabytes]
    record = coding.record(subject.model)
    rows = {
        "waiting": shown.to_dict("records"),
        "coded": coded.assign(text=coded["text"].str[:_OF_CODED_TEXT]).to_dict("records"),
    }
    variables = {
        "rows": json.dumps(rows, ensure_ascii=False),
        "n_shown": len(shown),
        "n_waiting": len(waiting),
        "codes": list(zip(record.codes, record.descriptions, strict=True)),
        "for_none": "no code" if "none" in (str(code).casefold() for code in record.codes) else "none",
        "file_name": f"{name}.csv",
    }
    return View("Code the sample", variables, only="with-script")
