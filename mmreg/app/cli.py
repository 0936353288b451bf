"""The command line's entry point. It starts Hydra with the installed plugins' schemas, and Hydra runs the task."""

import argparse
import inspect
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from unittest.mock import patch

import hydra
from rich.padding import Padding
from rich.text import Text

from mmreg.app import schemas
from mmreg.app.arguments import for_hydra
from mmreg.app.tasks import TASKS, run_job
from mmreg.app.terminal import console, facts, heading, show_error
from mmreg.app.wheel import CONF
from mmreg.estimator.registry import Registry

_EXAMPLES = {
    "Try it on generated reviews": "model=slda 'regularizer=[word,doc]'",
    "Fit your own file": "model=slda data.path=reviews.csv data.text=body data.target=stars hydra.run.dir=out",
    "Give like topics to short texts that are alike": "regularizer=neighbors data.path=titles.csv",
    "Code the rest from a few": "'regularizer=[labels,neighbors]' regularizer.labels.column=code data.path=answers.csv",
    "Find the complaints, by product": "data.where='label <= 2' data.by=product model.n_components=8",
    "Find a network's communities": "model=sparse_mmsb regularizer=node data.path=edges.tsv model.n_components=12",
    "Regularize with your own function": "regularizer=aggregate regularizer.aggregate.statistic=my_module.gini",
    "Compare settings": "-m model=slda 'regularizer=[],[word],[doc],[word,doc]' model.n_components=5,20",
    "Choose the number of topics": "-m model.n_components=5,10,20,40 model.n_chains=2 evaluation.folds=3",
    "Score a new file": "task=predict load=out/model.npz data.path=new.csv data.text=body",
    "Merge two topics and split another": "task=edit load=out 'edits=[{merge: [3, 7]}, {split: 2}]' hydra.run.dir=out2",
    "Add next month's texts": "task=update load=out data.path=february.csv n_new_components=1",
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
    with ExitStack() as stack:
        stack.enter_context(patch.object(sys, "argv", ["mmreg", *quoted]))
        stack.enter_context(patch.dict(os.environ, HYDRA_FULL_ERROR="1"))  # Hydra then leaves the reporting to us
        if sys.version_info >= (3, 14):  # its argparse rejects a help text that Hydra builds lazily
            stack.enter_context(patch.object(argparse.ArgumentParser, "_check_help"))
        try:
            hydra.main(str(CONF), "config", version_base="1.3")(run_job)()
        except (*schemas.CONFIG_ERRORS, OSError) as error:
            show_error(schemas.explain_error(error, registry))
            return 1
        except KeyboardInterrupt:
            return 130
        except SystemExit as stop:
            return int(stop.code or 0)
    return 0


def _show_help(registry: Registry) -> None:
    """The first part of --help. Hydra follows it with the settings of whatever was selected."""
    console.print(Text.assemble(("mmreg", "bold"), " fits regularized mixed-membership models to texts and networks."))
    for kind, classes in registry.classes.items():
        heading(f"{kind}=")
        lines = {}
        for name, cls in classes.items():
            package = registry.packages[kind, name]
            repeatable = kind == "regularizer" and schemas.is_repeatable(cls)
            copies = f" For more than one, add {name}2, {name}3, ..." if repeatable else ""
            lines[name] = _first_line(cls) + copies + ("" if package == "mmreg" else f" (from {package})")
        facts(lines)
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


def _first_line(described: object) -> str:
    return inspect.cleandoc(described.__doc__ or "").partition("\n")[0]
