"""The warnings of a model's fit, which its file keeps because they still hold after an edit.

Warnings about the data or the tables aren't among them, since an edit reads the data and makes the tables again.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from mmreg.app import sharing
from mmreg.app.config import Config
from mmreg.errors import MachineWarning, MmregWarning
from mmreg.estimator.model import Model

_FOLDERS = re.compile(r"""(?<![^\s'"(])(?:~?/|[A-Za-z]:\\)(?:[^/\\'"\n]+[/\\])+""")
_WITHHELD = "It gave a warning that may quote the data, and so wasn't kept."


def is_about_model(category: type[Warning]) -> bool:
    return issubclass(category, MmregWarning) and not issubclass(category, MachineWarning)


@contextmanager
def noted_in(messages: list[str]) -> Iterator[None]:
    """Add the block's warnings about the model to `messages`. They are shown as usual."""
    show = warnings.showwarning

    def note(message: Warning | str, category: type[Warning], *more: Any, **keywords: Any) -> None:
        if is_about_model(category):
            messages.append(str(message))
        show(message, category, *more, **keywords)

    with warnings.catch_warnings():
        warnings.showwarning = note
        yield


def handed_on(own: Sequence[str], config: Config, earlier: Model | None) -> list[str]:
    """Repeat those of an edit's `earlier` model, and give all that the new model's file is to keep."""
    inherited = earlier.recipe_.cautions if earlier is not None and "edits" in config else []
    kept = [_FOLDERS.sub("", message) for message in own]  # a model's file gets shared
    for message in inherited:
        if message not in kept:
            warnings.warn(f"From the fit before the edits: {message}", MmregWarning, stacklevel=2)
    kept = list(dict.fromkeys([*inherited, *kept]))
    return [_WITHHELD] if kept and sharing.withholds(config) else kept
