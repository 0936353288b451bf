"""The paper's tables, with our numbers beside the published ones, and its Figures 4 and 6."""

from collections.abc import Callable, Iterator
from itertools import cycle, pairwise, product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mmreg.app.files import PICTURE_FORMATS
from mmreg.app.report.pictures import drawing
from mmreg.evaluation.comparison import paired_difference


def _by_corpus(*figures: float) -> dict[str, float]:
    return dict(zip(("books", "dvd", "kitchen", "electronics", "movies"), figures, strict=True))


# As printed by Balasubramanyan and Cohen (2013).
_PUBLISHED_DOCUMENTS = _by_corpus(5501, 5118, 5149, 5901, 2000)
_PUBLISHED_WORDS = _by_corpus(13743, 14548, 10857, 8377, 12639)
_PUBLISHED_MSE = {
    ("table2", "none"): _by_corpus(2.169, 2.042, 1.986, 1.885, 0.218),
    ("table2", "word 0.5"): _by_corpus(2.136, 2.003, 1.761, 1.874, 0.208),
    ("table3", "words alone"): _by_corpus(1.643, 1.773, 1.506, 1.732, 0.158),
    ("table3", "none"): _by_corpus(1.614, 1.757, 1.373, 1.456, 0.145),
    ("table3", "word 0.5"): _by_corpus(1.592, 1.748, 1.356, 1.456, 0.142),
    ("table4", "none"): _by_corpus(2.169, 2.042, 1.986, 1.885, 0.218),
    ("table4", "doc 0.2"): _by_corpus(2.121, 2.031, 1.784, 1.743, 0.210),
}
_SOURCES = {"paper": "likely settings", "defaults": "our defaults"}
_TITLES = {
    "table1": "Table 1: the corpora",
    "table2": "Table 2: SLDA's MSE and the word regularizer",
    "table3": "Table 3: MSE of a linear model on words and topics",
    "table4": "Table 4: SLDA's MSE and the document regularizer",
}
_IN_TABLE_3 = {"none": "+ topics", "word 0.5": "+ word 0.5"}
_FIGURES = {"figure4": ("Figure 4", "word"), "figure6": ("Figure 6", "doc")}
_MODELS = {"paper": "SLDA with the paper's likely settings", "defaults": "LDA with our defaults"}
_PERPLEXITIES = {"fitted_perplexity": "fitted", "perplexity": "completion"}
_COLOURS = ("#d55e00", "#009e73", "#0072b2", "#8e44ad")


class Table(NamedTuple):
    title: str
    note: str
    cells: pd.DataFrame

    def markdown(self) -> str:
        rows = [list(self.cells), ["---"] * self.cells.shape[1], *self.cells.to_numpy().tolist()]
        lines = [f"| {' | '.join(row)} |" for row in rows]
        return "\n".join([f"## {self.title}", "", self.note, "", *lines, ""])


def tables_of(scores: pd.DataFrame) -> Iterator[Table]:
    for experiment, title in _TITLES.items():
        runs = scores[scores["experiment"] == experiment]
        if runs.empty:
            continue
        if experiment == "table1":
            yield Table(title, "Words and tokens are those that the tokenizer keeps.", _cells(_sizes, runs))
        else:
            note = (
                f"Means over {runs['fold'].nunique()} folds. A change is from the setting before, with its 95% "
                "interval, and * marks an interval without 0."
            )
            yield Table(title, note, _cells(_errors, runs))


def _cells(rows_of: Callable[[str, pd.DataFrame], Iterator[dict[str, str]]], runs: pd.DataFrame) -> pd.DataFrame:
    by_corpus = runs.groupby("corpus", sort=False)
    rows = [{"corpus": corpus} | row for corpus, own in by_corpus for row in rows_of(corpus, own)]
    table = pd.DataFrame(rows).fillna("")
    table.loc[table["corpus"].duplicated(), "corpus"] = ""
    return table


def _sizes(corpus: str, runs: pd.DataFrame) -> Iterator[dict[str, str]]:
    if corpus in _PUBLISHED_DOCUMENTS:
        documents = _PUBLISHED_DOCUMENTS[corpus]
        words = _PUBLISHED_WORDS[corpus]
        yield {"from": "published", "documents": f"{documents:,}", "words": f"{words:,}"}
    for run in runs.to_dict("records"):
        sizes = {name: f"{run[name]:,.0f}" for name in ("documents", "words", "tokens")}
        yield {"from": _SOURCES[run["recipe"]]} | sizes


def _errors(corpus: str, runs: pd.DataFrame) -> Iterator[dict[str, str]]:
    experiment = runs["experiment"].iloc[0]
    settings = list(runs["setting"].unique())
    renamed = _IN_TABLE_3 if experiment == "table3" else {}
    names = {each: renamed.get(each, each) for each in settings}
    changes = ["change"] if len(settings) == 2 else [f"change {number}" for number in range(1, len(settings))]
    steps = list(zip(changes, pairwise(settings), strict=True))
    if corpus in _PUBLISHED_DOCUMENTS and all((experiment, setting) in _PUBLISHED_MSE for setting in settings):
        printed = {setting: _PUBLISHED_MSE[experiment, setting][corpus] for setting in settings}
        row = {"from": "published"} | {names[setting]: f"{printed[setting]:.3f}" for setting in settings}
        yield row | {name: f"{printed[after] - printed[before]:+.3f}" for name, (before, after) in steps}
    for preset, own in runs.groupby("recipe", sort=False):
        folds = own.pivot(index="fold", columns="setting", values="mse")
        row = {"from": _SOURCES[str(preset)]}
        row |= {names[setting]: f"{folds[setting].mean():.3f}" for setting in settings}
        row |= {name: _change(folds[after], folds[before]) for name, (before, after) in steps}
        yield row | {"ridge": f"{own['ridge_mse'].mean():.3f}"}


def _change(after: pd.Series, before: pd.Series) -> str:
    mean, lower, upper = paired_difference(after, before)
    mark = " *" if lower > 0 or upper < 0 else ""
    return f"{mean:+.3f} ± {upper - mean:.3f}{mark}"


def figure_files(experiments: list[str], presets: list[str]) -> list[str]:
    """The files that `draw_figures` writes for these experiments."""
    figures = [each for each in experiments if each in _FIGURES]
    return [f"{figure}-{preset}.{ending}" for figure, preset, ending in product(figures, presets, PICTURE_FORMATS)]


def draw_figures(scores: pd.DataFrame, folder: Path) -> Iterator[Path]:
    for (experiment, preset), runs in scores[scores["experiment"].isin(_FIGURES)].groupby(["experiment", "recipe"]):
        title, axis = _FIGURES[str(experiment)]
        path = folder / f"{experiment}-{preset}.png"
        _draw(runs, f"{title}: the {axis} regularizer, in {_MODELS[str(preset)]}", axis, path)
        yield path


def _draw(runs: pd.DataFrame, title: str, axis: str, path: Path) -> None:
    """Entropy and perplexity by variance. Perplexity is drawn as a change, which its spread over K would hide."""
    corpora = runs.groupby("corpus", sort=False)
    with drawing(path, max(1.7 * len(corpora) + 1, 6.5), 6) as figure:
        grid = figure.subplots(3, len(corpora), sharex=True, sharey="row", squeeze=False)
        for column, (corpus, own) in zip(grid.T, corpora, strict=True):
            column[0].set_title(corpus)
            _draw_corpus(column, own, axis)
        grid[0, 0].set(ylabel=f"mean {axis} entropy, bits", ylim=(0, None))
        for axes, kind in zip(grid[1:, 0], _PERPLEXITIES.values(), strict=True):
            axes.set_ylabel(f"change in {kind}\nperplexity, %")
        figure.suptitle(title)
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def _draw_corpus(column: Any, runs: pd.DataFrame, axis: str) -> None:
    """A line for each K, in each of a corpus's three panels."""
    entropy_panel, *perplexity_panels = column
    for (size, line), colour in zip(runs.groupby("n_components"), cycle(_COLOURS)):
        variances = line["setting"].str.removeprefix(f"{axis} ").tolist()
        style = {"marker": ".", "color": colour, "label": f"K = {size}"}
        entropy_panel.plot(variances, line[f"{axis}_entropy"], **style)
        for axes, name in zip(perplexity_panels, _PERPLEXITIES, strict=True):
            axes.plot(variances, 100 * (line[name] / line[name].iloc[0] - 1), **style)
    for axes in perplexity_panels:
        axes.axhline(0, color="0.7", linewidth=0.8, zorder=0)
    column[-1].set_xlabel("variance")
