"""The first part of --help. Hydra follows it with the settings of whatever was selected."""

import inspect

from rich.padding import Padding
from rich.text import Text

from mmreg.app.job import TASKS
from mmreg.app.schemas import is_repeatable
from mmreg.app.terminal import console, facts, heading
from mmreg.plugins.registry import Registry

_EXAMPLES = {
    "Try it on generated reviews": "model=slda 'regularizer=[word,doc]'",
    "Fit your own file": "model=slda data.path=reviews.csv data.text=body data.target=stars hydra.run.dir=out",
    "Find the complaints, by product": "data.where='label <= 2' data.by=product model.n_components=8",
    "Find a network's communities": "model=sparse_mmsb regularizer=node data.path=edges.tsv model.n_components=12",
    "Regularize with your own function": "regularizer=aggregate regularizer.aggregate.statistic=my_module.gini",
    "Compare settings": "-m model=slda 'regularizer=[],[word],[doc],[word,doc]' model.n_components=5,20",
    "Choose the number of topics": "-m model.n_components=5,10,20,40 model.n_chains=2 evaluation.folds=3",
    "Score a new file": "task=predict load=out/model.npz data.path=new.csv data.text=body",
    "See the settings of a choice": "model=slda regularizer=doc --help",
}


def show_help(registry: Registry) -> None:
    console.print(Text.assemble(("mmreg", "bold"), " fits regularized mixed-membership models to texts and networks."))
    for kind, classes in registry.classes.items():
        heading(f"{kind}=")
        lines = {}
        for name, cls in classes.items():
            package = registry.packages[kind, name]
            copies = f" For more than one, add {name}2, {name}3, ..." * (kind == "regularizer" and is_repeatable(cls))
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
