"""The hooks that a package implements, in a module named by an entry point of the group "mmreg"."""

from collections.abc import Sequence

import pluggy

hookspec = pluggy.HookspecMarker("mmreg")
hookimpl = pluggy.HookimplMarker("mmreg")


@hookspec
def mmreg_models() -> Sequence[type]:  # type: ignore[empty-body]
    """Subclasses of `mmreg.models.Model`. Each is offered as `model=<its name>`."""


@hookspec
def mmreg_regularizers() -> Sequence[type]:  # type: ignore[empty-body]
    """Subclasses of `mmreg.Regularizer`. Each is offered as `regularizer=<its name>`."""
