"""What mmreg raises and warns with when the fault is in what it was given."""

import difflib
import traceback
from collections.abc import Collection

# A failure that passes through one of these packages is still the fault of the code that called it.
_NOT_THE_AUTHORS = {"importlib", "mmreg", "numpy", "pluggy"}


class InputError(ValueError):
    """Data or settings that can't be used. The message names the cause, so it needs no traceback."""


class PluginError(InputError):
    """A plugin that can't be loaded, compiled or trusted."""


class MmregWarning(UserWarning):
    """A run finished, but its result deserves a second look."""


def no_such_plugin(kind: str, name: str, choices: Collection[str], problems: Collection[str]) -> InputError:
    """`problems` are those of the plugins that were set aside, one of which may be the one that is meant."""
    guess = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, choices, n=1))
    listing = f"There is no {kind} named {name!r}.{guess} Choose from: {', '.join(sorted(choices))}."
    return InputError("\n".join([listing, *problems]))


class MachineWarning(MmregWarning):
    """A warning about how a run was carried out, such as its threads or caches, which says nothing of its result."""


def describe_failure(error: BaseException) -> str:
    """An exception in one line, with the last place in someone's own code that it passed."""
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg} ({error.filename}, line {error.lineno})"
    where = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in _NOT_THE_AUTHORS:
            where = f" ({frame.f_code.co_filename}, line {line})"
    return f"{type(error).__name__}: {error}{where}"
