"""What can be typed on the command line, as plain data, which needs none of the slow imports."""

from typing import Any, NamedTuple

COPY_NUMBERS = range(2, 10)
"""A regularizer that can be repeated is also offered under its name and each of these digits."""


class Setting(NamedTuple):
    name: str
    annotation: str
    default: Any
    is_in_schema: bool
    """False if it has a section of its own, or a default that YAML can't hold."""


class Catalog(NamedTuple):
    command: list[Setting]
    """The top level of the config."""
    sections: dict[str, list[Setting]]
    inputs: list[str]
    """The settings that the installed plugins' inputs add to `data`."""
    plugins: dict[str, dict[str, list[Setting]]]
    """By kind and name."""
    problems: list[str]
    """A sentence for each plugin that was set aside."""

    def dotted_names(self) -> set[str]:
        """Those of the settings, whichever plugins are selected."""
        places = [*self.sections.items(), *(("model", each) for each in self.plugins["model"].values())]
        places += [(f"regularizer.{name}", each) for name, each in self.plugins["regularizer"].items()]
        nested = [f"{place}.{setting.name}" for place, settings in places for setting in settings]
        return {*names_of(self.command), *nested, *(f"data.{name}" for name in self.inputs)}

    def is_repeatable(self, regularizer: str) -> bool:
        """Whether a run can select the regularizer again, as name2, name3, ..., to act on other axes."""
        return "over" in names_of(self.plugins["regularizer"][regularizer])


Summaries = dict[str, dict[str, str]]
"""For model, regularizer and task, the line by which --help describes each choice."""


def names_of(settings: list[Setting]) -> list[str]:
    return [setting.name for setting in settings]
