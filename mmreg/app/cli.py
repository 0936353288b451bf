"""The command line's entry point. It starts Hydra with the installed plugins' schemas, and Hydra runs the task."""

import argparse
import inspect
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import hydra
from rich.padding import Padding
from rich.text import Text

from mmreg.app import migrations, schemas
from mmreg.app.arguments import for_hydra
from mmreg.app.tasks import TASKS, run_job
from mmreg.app.terminal import console, facts, heading, show_error
from mmreg.app.wheel import CONF
from mmreg.estimator.registry import Registry

_STATUS_AFTER_CTRL_C = 130
_EXAMPLES = {
    "Find what a file of texts is about": "preset=themes data.path=tickets.csv",
    "Find a network's communities": "preset=communities data.path=edges.tsv",
    "Try it on generated reviews": "model=slda 'regularizer=[word,doc]'",
    "Fit your own file": "model=slda data.path=reviews.csv data.text=body data.target=stars hydra.run.dir=out",
    "Give like topics to short texts that are alike": "regularizer=neighbors data.path=titles.csv",
    "Code the rest from a few": "'regularizer=[labels,neighbors]' regularizer.labels.column=code data.path=answers.csv",
    "Find the complaints, by product": "data.where='label <= 2' data.by=product model.n_components=8",
    "Regularize with your own function": "regularizer=aggregate regularizer.aggregate.statistic=my_module.gini",
    "Compare settings": "-m model=slda 'regularizer=[],[word],[doc],[word,doc]' model.n_components=5,20",
    "Choose the number of topics": "-m model.n_components=5,10,20,40 model.n_chains=2 evaluation.folds=3",
    "Score a new file": "task=predict load=out/model.npz data.path=new.csv data.text=body",
    "Merge two topics and split another": "task=edit load=out 'edits=[{merge: [3, 7]}, {split: 2}]' hydra.run.dir=out2",
    "Add next month's texts": "task=update load=out data.path=february.csv n_new_components=auto",
    "See the settings of a choice": "model=slda regularizer=doc --help",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    registry = Registry.installed()
    schemas.register(registry)
    if {"-h", "--help"} & set(arguments):
        _show_help(registry)
    multirun = bool({"-m", "--multirun"} & set(arguments))
    quoted = [for_hydra(each, multirun, registry) for each in arguments]
    try:
        with _set_up_for_hydra(_with_migrations(quoted)):
            hydra.main(str(CONF), "config", version_base="1.3")(run_job)()
    except (*schemas.CONFIG_ERRORS, OSError) as error:
        show_error(schemas.explain_error(error, registry))
        return 1
    except KeyboardInterrupt:
        return _STATUS_AFTER_CTRL_C
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


@contextmanager
def _set_up_for_hydra(arguments: list[str]) -> Iterator[None]:
    """Hydra reads its arguments and options only from the process's globals. They are restored afterwards."""
    with ExitStack() as restoring:
        restoring.callback(setattr, sys, "argv", sys.argv)
        sys.argv = ["mmreg", *arguments]

        if "HYDRA_FULL_ERROR" in os.environ:
            restoring.callback(os.environ.update, HYDRA_FULL_ERROR=os.environ["HYDRA_FULL_ERROR"])
        else:
            restoring.callback(os.environ.pop, "HYDRA_FULL_ERROR")
        os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then leaves the reporting to us

        # Python 3.14's argparse has this private check, which rejects a help text that Hydra 1.3 builds lazily.
        if hasattr(argparse.ArgumentParser, "_check_help"):
            restoring.callback(setattr, argparse.ArgumentParser, "_check_help", argparse.ArgumentParser._check_help)
            argparse.ArgumentParser._check_help = lambda parser, action: None
        yield


def _with_migrations(arguments: list[str]) -> list[str]:
    """The arguments, and the overrides that bring the user's own main config up to date."""
    flags = _config_flags(arguments)
    name = flags.config_name.removesuffix(".yaml") + ".yaml"
    searched = [Path(folder, name) for folder in (flags.config_path, flags.config_dir)]
    config_file = next(filter(Path.is_file, searched), None)
    if config_file is None or config_file.parent == CONF:
        return arguments
    added = migrations.overrides_for_moved_targets(config_file)
    # Hydra takes overrides only in one unbroken row.
    overrides = [each for each in arguments if "=" in each and not each.startswith("-")]
    first = arguments.index(overrides[0]) if overrides else len(arguments)
    return [*arguments[:first], *added, *arguments[first:]]


def _config_flags(arguments: list[str]) -> argparse.Namespace:
    """Hydra's flags that say where the main config is. One that lacks its value is left for Hydra to refuse."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config-path", "-cp", nargs="?", default=CONF, const=CONF)
    parser.add_argument("--config-dir", "-cd", nargs="?", default=CONF, const=CONF)
    parser.add_argument("--config-name", "-cn", nargs="?", default="config", const="config")
    # The parser would take -c, which is short for --cfg, as an ambiguous start of its own flags.
    relevant = [each for each in arguments if each != "-c"]
    return parser.parse_known_args(relevant)[0]


def _show_help(registry: Registry) -> None:
    """The first part of --help. Hydra follows it with the settings of whatever was selected."""
    console.print(Text.assemble(("mmreg", "bold"), " fits regularized mixed-membership models to texts and networks."))
    heading("preset=")
    facts({path.stem: _describe_preset(path) for path in sorted((CONF / "preset").glob("*.yaml"))})
    for kind, classes in registry.classes.items():
        heading(f"{kind}=")
        facts({name: _describe_plugin(registry, kind, name) for name in classes})
    if registry.problems:
        heading("Broken plugins")
        for problem in registry.problems:
            console.print(Padding.indent(Text(problem, "yellow"), 2))
    heading("task=")
    facts({name: _first_line(task) for name, task in TASKS.items()})
    heading("Examples")
    for purpose, arguments in _EXAMPLES.items():
        console.print(f"  # {purpose}", style="dim")
        console.print(f"  python -m mmreg {arguments}", soft_wrap=True)
    heading("Settings")


def _describe_preset(path: Path) -> str:
    """A preset's file has the comment "preset=NAME: what it finds"."""
    line = path.read_text("utf-8").partition(f"preset={path.stem}: ")[2].partition("\n")[0]
    return line[:1].upper() + line[1:]


def _describe_plugin(registry: Registry, kind: str, name: str) -> str:
    plugin = registry.classes[kind][name]
    line = _first_line(plugin)
    if kind == "regularizer" and schemas.is_repeatable(plugin):
        line += f" For more than one, add {name}2, {name}3, ..."
    package = registry.packages[kind, name]
    if package != "mmreg":
        line += f" (from {package})"
    return line


def _first_line(described: object) -> str:
    return inspect.cleandoc(described.__doc__ or "").partition("\n")[0]
