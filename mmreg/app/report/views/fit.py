"""For the analyst: how the sampler fared, what the regularizers reached, and the settings."""

from itertools import pairwise
from typing import Any

import numpy as np
import yaml
from scipy.special import entr

from mmreg.app.config import file_settings
from mmreg.app.report.charts import Chart
from mmreg.app.report.style import GREY, decimals_for, evenly
from mmreg.app.report.subjects import Subject, Topics
from mmreg.app.report.ticks import percents
from mmreg.app.report.view import View
from mmreg.app.sharing import without_folders
from mmreg.estimator.model import Model

_MOST_CHAINS = 6
_MOST_POINTS = 200
_MOST_AXES = 4
_MOST_CELLS = 2**20  # a histogram is of a sample with this many counts,
_FEWEST_SAMPLED = 1000  # but of at least this many groups
_N_BINS = 24
_LEFT_OUT = 20  # the first sweeps, one in this many, are so far from the rest that they would flatten a curve


def describe(subject: Subject) -> View:
    model = subject.model
    axes = list(model.best_chain_.counts)[:_MOST_AXES]
    can_mix = model.n_components_ > 1
    ambiguous = subject.model.ambiguous_words() if isinstance(subject, Topics) and can_mix else ()
    variables = {
        "traces": _traces(model, axes),
        "histograms": [_entropies(model, axis) for axis in axes] if can_mix else [],
        "ambiguous": [words[~words["word"].isin(subject.withheld_words)].to_dict("records") for words in ambiguous],
        "settings": yaml.safe_dump(_shareable(subject.result.config), sort_keys=False, allow_unicode=True),
    }
    return View("Method", variables)


def _entropies(model: Model, axis: str) -> Chart:
    """A histogram of how mixed the groups of an axis are, such as the documents or the words."""
    counts = model.best_chain_.counts[axis]
    n_sampled = max(_FEWEST_SAMPLED, _MOST_CELLS // model.n_components_)
    sampled = counts[evenly(len(counts), n_sampled)].astype(float)
    rows = sampled[sampled.any(axis=1)]
    bits = entr(rows / rows.sum(axis=1, keepdims=True)).sum(axis=1) / np.log(2)
    highest = np.log2(model.n_components_)
    heights, edges = np.histogram(bits.clip(0, highest), bins=_N_BINS, range=(0, highest))

    among = f" of a sample of {len(sampled):,}" if len(sampled) < len(counts) else ""
    note = f"The mean{among} is {bits.mean():.2f} bits."
    if model.entropy_:
        note += f" At the last sweep alone, it was {model.entropy_[axis]:.2f}."
    chart = Chart(f"Entropy per {axis}", "bits", note, y_ticks=percents)
    chart.line([0, highest], [0, 0], GREY, width=1)
    chart.columns((edges[1:] + edges[:-1]) / 2, np.zeros(_N_BINS), heights / len(bits), width=10)
    for (low, high), height in zip(pairwise(edges), heights, strict=True):
        chart.readings[(low + high) / 2] = f"{low:.2f} to {high:.2f} bits: {height / len(bits):.1%}"
    return chart


def _traces(model: Model, axes: list[str]) -> list[Chart]:
    """The log joint and each axis's mean entropy, sweep by sweep, with a line for each chain."""
    sweeps = model.trace_["sweep"]
    if len(sweeps) < 2:
        return []
    points = evenly(len(sweeps), _MOST_POINTS)
    points = points[len(points) // _LEFT_OUT :]
    reported, *others = model.chains_[:_MOST_CHAINS]
    # The regularizers' terms plunge as they ramp up, which would look like a fit that diverges.
    log_joint = "model_log_joint" if "model_log_joint" in model.trace_ else "log_joint"
    titles = {log_joint: "Log joint"} | {f"{axis}_entropy": f"Mean bits per {axis}" for axis in axes}
    charts = []
    for name, title in titles.items():
        chart = Chart(title, "sweep")
        for chain in others:
            chart.line(sweeps[points], chain.trace[name][points], GREY, width=1)
        chart.line(sweeps[points], reported.trace[name][points], width=2.5)
        for sweep, value in zip(sweeps[points].tolist(), reported.trace[name][points], strict=True):
            if np.isfinite(value):
                chart.readings[sweep] = f"sweep {sweep:,.0f}: {value:,.{decimals_for(abs(value), digits=3)}f}"
        charts.append(chart)
    return charts


def _shareable(config: dict[str, Any]) -> dict[str, Any]:
    """The settings without unset data values, and without file paths, which the page's readers shouldn't see."""
    paths = {*file_settings(config["data"]), "checked"}  # which may be a list of them
    data = {name: value for name, value in config["data"].items() if name not in paths and value not in (None, [])}
    others = {name: value for name, value in config.items() if name != "load"}
    return without_folders(others | {"data": data})
