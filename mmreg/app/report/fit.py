"""What every report says: the data, the scores, and how the sampler fared."""

from importlib.metadata import version
from typing import Any

import numpy as np
import yaml
from scipy import stats

from mmreg.app import summary
from mmreg.app.report.charts import Chart, chart, evenly, histogram
from mmreg.app.result import Result

_MOST_CHAINS, _MOST_POINTS, _MOST_AXES, _MOST_WARNINGS = 6, 200, 4, 20
_CELLS_AT_ONCE = 2**20
_MEANINGS = {
    "mse": "The mean squared miss. Lower is better.",
    "r2": "The share of the target's variance explained. 1 is perfect.",
    "coverage": "How often the truth fell in the interval. It should be near 0.9.",
    "accuracy": "The share put in the right class.",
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
    model = result.model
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
        "histograms": [_entropies(model, axis) for axis in axes] if model.n_components > 1 else [],
        "curves": _curves(model, axes),
        "settings": yaml.safe_dump(_shareable(result.config), sort_keys=False, allow_unicode=True),
        "version": version("mmreg"),
    }


def _entropies(model: Any, axis: str) -> Chart:
    counts = model.best_chain_.counts[axis]
    parts = np.array_split(counts, 1 + counts.size // _CELLS_AT_ONCE)
    bits = np.concatenate([stats.entropy(part[part.any(axis=1)], base=2, axis=1) for part in parts])
    note = f"The mean is {bits.mean():.2f} bits, and at the last sweep alone {model.entropy_[axis]:.2f}."
    return histogram(f"Entropy per {axis}", "bits", bits, np.log2(model.n_components), note)


def _curves(model: Any, axes: list[str]) -> list[Chart]:
    traces, sweeps = [chain.trace for chain in model.chains_[:_MOST_CHAINS]], model.trace_["sweep"]
    if len(sweeps) < 2:
        return []
    points, curves = evenly(len(sweeps), _MOST_POINTS), []
    titles = {"log_joint": "Log joint"} | {f"{axis}_entropy": f"Mean bits per {axis}" for axis in axes}
    for name, title in titles.items():
        # The first sweeps are so far from the rest that they would flatten it.
        settled = [trace[name][len(sweeps) // 20 :] for trace in traces]
        drawn = chart(title, "sweep", [0, sweeps[-1]], settled, margin=0.03)
        for rank, trace in reversed(list(enumerate(traces))):
            values = trace[name][points]
            inside = (values >= drawn.y.low) & (values <= drawn.y.high)
            drawn.line("curve other" if rank else "curve", sweeps[points][inside], values[inside])
        curves.append(drawn)
    return curves


def _shareable(config: dict[str, Any]) -> dict[str, Any]:
    """Without unset values, or the paths on the analyst's machine."""
    unwanted = {"path", "labels", "vocabulary"}
    data = {name: value for name, value in config["data"].items() if name not in unwanted and value not in (None, [])}
    return config | {"data": data}
