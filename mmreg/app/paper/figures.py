"""The paper's Figures 4 and 6: entropy and perplexity as a regularizer tightens."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from mmreg.app.sweeps.plots import drawing

_FIGURES = {"figure4": ("Figure 4", "word"), "figure6": ("Figure 6", "doc")}
_RECIPES = {"paper": "SLDA with the paper's likely settings", "defaults": "LDA with our defaults"}
_PERPLEXITIES = {"fitted_perplexity": "fitted", "perplexity": "completion"}
_COLOURS = ("#d55e00", "#009e73", "#0072b2", "#8e44ad")


def draw_figures(scores: pd.DataFrame, folder: Path) -> Iterator[Path]:
    for (experiment, recipe), runs in scores[scores["experiment"].isin(_FIGURES)].groupby(["experiment", "recipe"]):
        title, axis = _FIGURES[str(experiment)]
        path = folder / f"{experiment}-{recipe}.png"
        _draw(runs, f"{title}: the {axis} regularizer, in {_RECIPES[str(recipe)]}", axis, path)
        yield path


def _draw(runs: pd.DataFrame, title: str, axis: str, path: Path) -> None:
    """Perplexities are drawn as changes, which the gaps between the numbers of topics would hide."""
    corpora = runs.groupby("corpus", sort=False)
    with drawing(path, max(1.7 * len(corpora) + 1, 6.5), 6) as figure:
        grid = figure.subplots(3, len(corpora), sharex=True, sharey="row", squeeze=False)
        for column, (corpus, own) in zip(grid.T, corpora, strict=True):
            column[0].set_title(corpus)
            for number, (size, line) in enumerate(own.groupby("n_components")):
                variances = line["setting"].str.removeprefix(f"{axis} ").tolist()
                style = {"marker": ".", "color": _COLOURS[number % len(_COLOURS)], "label": f"K = {size}"}
                column[0].plot(variances, line[f"{axis}_entropy"], **style)
                for axes, name in zip(column[1:], _PERPLEXITIES, strict=True):
                    axes.plot(variances, 100 * (line[name] / line[name].iloc[0] - 1), **style)
            for axes in column[1:]:
                axes.axhline(0, color="0.7", linewidth=0.8, zorder=0)
            column[-1].set_xlabel("variance")
        grid[0, 0].set(ylabel=f"mean {axis} entropy, bits", ylim=(0, None))
        for axes, kind in zip(grid[1:, 0], _PERPLEXITIES.values(), strict=True):
            axes.set_ylabel(f"change in {kind}\nperplexity, %")
        figure.suptitle(title)
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
