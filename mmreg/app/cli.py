"""The command line's entry point. It starts Hydra with the installed plugins' schemas, and Hydra runs the task.

Plugins and tasks take seconds to import, so they are imported only once --help and refusals are out of the way.
"""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.errors import MissingConfigException
from omegaconf.errors import OmegaConfBaseException
from rich.padding import Padding
from rich.text import Text

from mmreg.app import kept_catalog, schemas
from mmreg.app.arguments import for_hydra
from mmreg.app.catalog import Catalog, Summaries
from mmreg.app.kept_catalog import Kept
from mmreg.app.terminal import console, facts, heading, show_error
from mmreg.app.wheel import CONF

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
    """Run a command line, and return its exit status. Without `arguments` it is the process's own."""
    is_own = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    kept = kept_catalog.read() if is_own else None  # a program that calls this may have changed the classes
    if kept and _asks_for_help(arguments):
        _show_help(kept.catalog, kept.summaries)
        return _run_hydra(arguments, kept.catalog, _no_job)
    if kept and (refusal := _refusal(arguments, kept.catalog)):
        show_error(refusal)
        return 1

    from mmreg.app.cataloguing import catalog_of, summaries_of
    from mmreg.app.tasks import TASKS, run_job
    from mmreg.estimator.registry import Registry

    registry = Registry.installed()
    catalog = catalog_of(registry)
    if is_own and (kept is None or kept.catalog != catalog):
        kept_catalog.write(Kept(catalog, summaries_of(registry, catalog, TASKS)))
    if _asks_for_help(arguments):
        _show_help(catalog, summaries_of(registry, catalog, TASKS))
    return _run_hydra(arguments, catalog, run_job)


def _asks_for_help(arguments: Sequence[str]) -> bool:
    return bool({"-h", "--help"} & set(arguments))


def _no_job(config: Any) -> None:
    """Hydra wants a function even for --help."""


def _refusal(arguments: Sequence[str], catalog: Catalog) -> str | None:
    """What Hydra would say of a misspelt setting or choice. None if there is none, or if only a run can tell."""
    if any(each.startswith("-") for each in arguments) or all(_is_familiar(each, catalog) for each in arguments):
        return None
    schemas.register(catalog)
    try:
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            hydra.compose("config", [for_hydra(each, False, catalog) for each in arguments], return_hydra_config=True)
    except Exception as error:
        # Any other error may be no error in a multirun, which a config can ask for.
        if isinstance(error, MissingConfigException) or isinstance(error.__cause__, OmegaConfBaseException):
            return schemas.explain_error(error, catalog)
    return None


def _is_familiar(argument: str, catalog: Catalog) -> bool:
    """A command in which every name is familiar is spared the time of composing its config twice."""
    key, _, value = argument.partition("=")
    choices = {*catalog.plugins.get(key, ()), *(path.stem for path in CONF.glob("*/*.yaml") if path.parent.name == key)}
    if choices:
        return choices.issuperset(re.findall(r"\w+", value))
    return key == "hydra.run.dir" or key in catalog.dotted_names()


def _run_hydra(arguments: Sequence[str], catalog: Catalog, job: Callable[..., Any]) -> int:
    schemas.register(catalog)
    multirun = bool({"-m", "--multirun"} & set(arguments))
    quoted = [for_hydra(each, multirun, catalog) for each in arguments]
    try:
        with _set_up_for_hydra(_with_migrations(quoted)):
            hydra.main(str(CONF), "config", version_base="1.3")(job)()
    except (*schemas.CONFIG_ERRORS, OSError) as error:
        show_error(schemas.explain_error(error, catalog))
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
    from mmreg.app import migrations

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


def _show_help(catalog: Catalog, summaries: Summaries) -> None:
    """The first part of --help. Hydra follows it with the settings of whatever was selected."""
    console.print(Text.assemble(("mmreg", "bold"), " fits regularized mixed-membership models to texts and networks."))
    heading("preset=")
    facts({path.stem: _describe_preset(path) for path in sorted((CONF / "preset").glob("*.yaml"))})
    for kind in catalog.plugins:
        heading(f"{kind}=")
        facts(summaries[kind])
    if catalog.problems:
        heading("Broken plugins")
        for problem in catalog.problems:
            console.print(Padding.indent(Text(problem, "yellow"), 2))
    heading("task=")
    facts(summaries["task"])
    heading("Examples")
    for purpose, arguments in _EXAMPLES.items():
        console.print(f"  # {purpose}", style="dim")
        console.print(f"  python -m mmreg {arguments}", soft_wrap=True)
    heading("Settings")


def _describe_preset(path: Path) -> str:
    """A preset's file has the comment "preset=NAME: what it finds"."""
    line = path.read_text("utf-8").partition(f"preset={path.stem}: ")[2].partition("\n")[0]
    return line[:1].upper() + line[1:]
