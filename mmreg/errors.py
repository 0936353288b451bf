"""What mmreg raises and warns with when the fault is in what it was given."""


class InputError(ValueError):
    """Data or settings that can't be used. The message names the cause, so it needs no traceback."""


class PluginError(InputError):
    """A plugin that can't be loaded, compiled or trusted."""


class MmregWarning(UserWarning):
    """A run finished, but its result deserves a second look."""
