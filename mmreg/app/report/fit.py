"""What every report says: the data, the scores, and how the sampler fared."""

from importlib.metadata import version
from typing import Any

import numpy as np
import yaml
from scipy import stats

from mmreg.app import files, summary
from mmreg.app.config import file_settings
from mmreg.app.report.charts import BLUE, GREY, Chart, evenly, finish, new_axes
from mmreg.app.result import Result
from mmreg.estimator.model import Model

_MOST_CHAINS, _MOST_POINTS, _MOST_AXES, _MOST_WARNINGS = 6, 200, 4, 20
_MOST_ROWS, _MOST_COLUMNS = 25, 12
_CELLS_AT_ONCE = 2**20
_MEANINGS = {
    "mse": "The mean squared miss. Lower is better.",
    "r2": "The share of the target's variance explained. 1 is perfect.",
    "coverage": "How often the truth fell in the interval. It should be near 0.9.",
    "accuracy": "The share put in the right class.",
    "macro_f1": "Precision and recall, with each class counting the same. 1 is perfect.",
    "label_accuracy": "With few coded documents, this is rough. More folds would score them all.",
    "auc": "How often a true case outranks a false one. 0.5 is chance.",
    "log_loss": "The error of the probabilities. Lower is better.",
    "average_precision": "How far real links crowd the top of the ranking. 1 is perfect.",
    "perplexity": "How many words, in effect, the model hesitates between. Lower is better.",
    "fitted_perplexity": "The same for words that it was shown, which flatters it.",
    "npmi": "Whether a topic's top words occur together. 0 is chance, and 1 always.",
    "diversity": "The share of the topics' top words that are distinct.",
    "nmi": "Agreement with labels that the model didn't see, from 0 to 1.",
    "overlapping_f1": "Agreement with labels that the model didn't see, from 0 to 1.",
}


def describe(result: Result) -> dict[str, Any]:
    model: Model = result.model
    axes = list(model.best_chain_.counts)[:_MOST_AXES]
    return {
        "run": result.name,
        "data_name": result.data.name,
        "where": result.config["data"]["where"],
        "facts": result.facts,
        "warnings": result.warnings[:_MOST_WARNINGS],
        "model": model,
        "metrics": result.metrics,
        "n_folds": len(result.tables.get("folds", ())),
        "held_out": summary.held_out_scores(result),
        "titles": summary.HELD_OUT | summary.OF_THE_FIT,
        "of_the_fit": [name for name in summary.OF_THE_FIT if name in result.metrics],
        "meanings": _MEANINGS,
        "own_tables": {
            name: (table.iloc[:_MOST_ROWS, :_MOST_COLUMNS], table.shape)
            for name, table in result.tables.items()
            if name not in files.TABLES
        },
        "histograms": [_entropies(model, axis) for axis in axes] if model.n_components > 1 else [],
        "curves": _curves(model, axes),
        "settings": yaml.safe_dump(_shareable(result.config), sort_keys=False, allow_unicode=True),
        "version": version("mmreg"),
    }


def _entropies(model: Model, axis: str) -> Chart:
    """A histogram of how mixed the groups of an axis are, such as the documents or the words."""
    counts = model.best_chain_.counts[axis]
    parts = np.array_split(counts, 1 + counts.size // _CELLS_AT_ONCE)
    bits = np.concatenate([stats.entropy(part[part.any(axis=1)], base=2, axis=1) for part in parts])
    note = f"The mean is {bits.mean():.2f} bits, and at the last sweep alone {model.entropy_[axis]:.2f}."
    highest = np.log2(model.n_components)
    with new_axes() as plot:
        plot.hist(bits.clip(0, highest), bins=24, range=(0, highest), color=BLUE, rwidth=0.88)
        plot.locator_params("y", integer=True)
        return finish(plot, f"Entropy per {axis}", "bits", note)


def _curves(model: Model, axes: list[str]) -> list[Chart]:
    """The log joint and each axis's mean entropy, sweep by sweep, with a line for each chain."""
    traces, sweeps = [chain.trace for chain in model.chains_[:_MOST_CHAINS]], model.trace_["sweep"]
    if len(sweeps) < 2:
        return []
    points, curves = evenly(len(sweeps), _MOST_POINTS), []
    titles = {"log_joint": "Log joint"} | {f"{axis}_entropy": f"Mean bits per {axis}" for axis in axes}
    for name, title in titles.items():
        with new_axes() as plot:
            # The first sweeps are so far from the rest that they would flatten it, so they don't set the scale.
            settled = np.ma.masked_invalid([trace[name][len(sweeps) // 20 :] for trace in traces])
            for rank, trace in reversed(list(enumerate(traces))):
                values = np.ma.masked_outside(trace[name][points], settled.min(), settled.max())
                plot.plot(sweeps[points], values, color=GREY if rank else BLUE)
            plot.set_xlim(left=0)
            curves.append(finish(plot, title, "sweep"))
    return curves


def _shareable(config: dict[str, Any]) -> dict[str, Any]:
    """The settings without unset data values, and without file paths, which the page's readers shouldn't see."""
    unwanted = file_settings(config["data"])
    data = {name: value for name, value in config["data"].items() if name not in unwanted and value not in (None, [])}
    return {name: value for name, value in config.items() if name != "load"} | {"data": data}
