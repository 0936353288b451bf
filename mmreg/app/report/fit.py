"""What every report says: the data, the scores, and how the sampler fared."""

from importlib.metadata import version
from typing import Any

import numpy as np
import yaml
from scipy.special import entr

from mmreg.app import files, summary
from mmreg.app.config import file_settings
from mmreg.app.report.charts import Chart, Plot, percents
from mmreg.app.report.style import GREY, evenly
from mmreg.app.result import Result
from mmreg.estimator.model import Model

_MOST_CHAINS = 6
_MOST_POINTS = 200
_MOST_AXES = 4
_MOST_WARNINGS = 20
_MOST_ROWS = 25
_MOST_COLUMNS = 12
_MOST_CELLS = 2**20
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


def views(result: Result) -> dict[str, str]:
    has_own_tables = any(name not in files.TABLES for name in result.tables)
    return ({"tables": "Tables"} if has_own_tables else {}) | {"scores": "Scores", "fit": "Method"}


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
        "curves_of_sweeps": _curves(model, axes),
        "settings": yaml.safe_dump(_shareable(result.config), sort_keys=False, allow_unicode=True),
        "version": version("mmreg"),
    }


def _entropies(model: Model, axis: str) -> Chart:
    """A histogram of how mixed the groups of an axis are, such as the documents or the words."""
    counts = model.best_chain_.counts[axis]
    rows = counts[evenly(len(counts), max(1000, _MOST_CELLS // model.n_components))].astype(float)
    totals = rows.sum(axis=1, keepdims=True)
    bits = entr(rows / np.maximum(totals, 1e-30)).sum(axis=1)[totals[:, 0] > 0] / np.log(2)
    among = f" of a sample of {len(rows):,}" * (len(rows) < len(counts))
    note = f"The mean{among} is {bits.mean():.2f} bits. At the last sweep alone, it was {model.entropy_[axis]:.2f}."
    highest = np.log2(model.n_components)
    heights, edges = np.histogram(bits.clip(0, highest), bins=24, range=(0, highest))
    plot = Plot(y_ticks=percents)
    plot.line([0, highest], [0, 0], GREY, width=1)
    plot.columns((edges[1:] + edges[:-1]) / 2, 0 * heights, heights / len(bits), width=10)
    return plot.finish(f"Entropy per {axis}", "bits", note)


def _curves(model: Model, axes: list[str]) -> list[Chart]:
    """The log joint and each axis's mean entropy, sweep by sweep, with a line for each chain."""
    traces = [chain.trace for chain in model.chains_[:_MOST_CHAINS]]
    sweeps = model.trace_["sweep"]
    if len(sweeps) < 2:
        return []
    # The first sweeps are so far from the rest that they would flatten it.
    points = evenly(len(sweeps), _MOST_POINTS)
    curves = []
    points = points[len(points) // 20 :]
    titles = {"log_joint": "Log joint"} | {f"{axis}_entropy": f"Mean bits per {axis}" for axis in axes}
    for name, title in titles.items():
        plot = Plot()
        for trace in traces[1:]:
            plot.line(sweeps[points], trace[name][points], GREY, width=1)
        plot.line(sweeps[points], traces[0][name][points], width=2.5)
        curves.append(plot.finish(title, "sweep"))
    return curves


def _shareable(config: dict[str, Any]) -> dict[str, Any]:
    """The settings without unset data values, and without file paths, which the page's readers shouldn't see."""
    unwanted = file_settings(config["data"])
    data = {name: value for name, value in config["data"].items() if name not in unwanted and value not in (None, [])}
    return {name: value for name, value in config.items() if name != "load"} | {"data": data}
