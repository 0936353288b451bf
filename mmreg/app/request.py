"""What a task is given."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmreg.app.build import import_paths, section, settle
from mmreg.app.options import Command, Config, Tracking, as_list
from mmreg.errors import InputError
from mmreg.plugins.registry import Registry


@dataclass(frozen=True)
class Request:
    config: Config
    registry: Registry
    folder: Path
    folder_was_named: bool
    overrides: list[str]
    """As typed on the command line."""
    sweep: str | None
    """The name of the multirun that this job belongs to."""
    warnings: list[str] = field(default_factory=list)
    """Those raised so far, each once."""

    @property
    def command(self) -> Command:
        return section(Command, self.config)

    @property
    def tracking(self) -> Tracking:
        return section(Tracking, self.config["tracking"])

    def trusted_functions(self) -> list[str]:
        """The import paths that the command line itself names."""
        return [*as_list(self.command.functions), *import_paths(settle(self.config, self.registry), self.registry)]

    def refuse_fit_settings(self) -> None:
        """A saved model keeps the settings that it was fitted with."""
        for override in self.overrides:
            if override.lstrip("+").startswith(("model.", "tokenizer.", "evaluation.")) and ".split=" not in override:
                raise InputError(f"{override} would do nothing: a saved model keeps its settings. Leave it out.")

    def note_warning(self, message: Warning | str, *where: Any, **more: Any) -> None:
        if str(message) not in self.warnings:
            self.warnings.append(str(message))
