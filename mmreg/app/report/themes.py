"""The tree of themes as the page and the slide show it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mmreg.app.report import document_map, pictures
from mmreg.app.report.style import BLUE, FAINT, GREY, INK, told_apart
from mmreg.data.corpus import Corpus
from mmreg.topics.model import TopicModel

_NOUNS = {1: ("theme",), 2: ("theme", "topic"), 3: ("theme", "subtheme", "topic")}
_MAP_SIDE = 1000
_SLIDE = (13.33, 7.5)  # inches
_DOTS_PER_INCH = 144
_MOST_BARS = 15
_LONGEST_NAME = 64


class Themes:
    """`rows` are the documents that the page may hold, and `drawn` a random sample of all, in a random order."""

    def __init__(self, model: TopicModel, corpus: Corpus, rows: np.ndarray, drawn: np.ndarray) -> None:
        self._model = model
        self._corpus = corpus
        self.tree = model.topic_tree()
        self.nouns = _NOUNS[int(self.tree["level"].max())]
        self._topics = model.assign()["topic"].to_numpy(int, na_value=-1)
        self.n_strays = int((self._topics < 0).sum())
        self.exist = model.n_components_ > 1 and (model.choice_ is None or model.choice_.has_structure)
        mapped = drawn[np.isin(drawn, rows) & (self._topics[drawn] >= 0)][: document_map.MOST_DOCUMENTS]
        self.has_map = self.exist and len(mapped) >= document_map.FEWEST_DOCUMENTS
        self._places = dict(zip(mapped.tolist(), self._laid_out(mapped), strict=True)) if self.has_map else {}

    def cell(self, row: int) -> list[int]:
        """A document's topic or -1, and its x and y if it is on the map."""
        return [int(self._topics[row]), *self._places.get(row, ())]

    def _laid_out(self, rows: np.ndarray) -> list[list[int]]:
        shares = self._model.doc_topics_[rows]
        parents = self.tree.set_index("node")["parent"]
        by_level = [shares]
        nodes = np.arange(self._model.n_components_)
        for _ in self.nouns[1:]:
            nodes = parents[nodes].to_numpy(int)
            by_level.append(shares @ pd.get_dummies(nodes).to_numpy(float))
        documents: Any = self._corpus.documents
        sample = [documents[row] for row in rows] if isinstance(documents, list) else documents[rows]
        places = document_map.places(by_level, self._model.count_words(sample))
        return (_MAP_SIDE * places).round().astype(int).tolist()


def draw(tables: Mapping[str, pd.DataFrame], name: str, path: Path) -> None:
    """The coarsest level as bars, in the shape of a slide."""
    from matplotlib import rcParams

    tree = tables[name]
    top = tree[tree["level"] == 1].sort_values("documents", ascending=False, kind="stable")
    n_placed = int(top["documents"].sum())
    if len(top) < 2 or not n_placed:
        return
    n_documents = round(n_placed / top["share"].sum())
    shown = top.head(_MOST_BARS) if len(top) > _MOST_BARS + 1 else top
    names = told_apart(shown["name"].tolist(), _LONGEST_NAME)
    bars = [(label, size, BLUE) for label, size in zip(names, shown["documents"], strict=True)]
    if len(shown) < len(top):
        bars.append((f"{len(top) - len(shown)} smaller themes", n_placed - shown["documents"].sum(), GREY))
    if n_documents > n_placed:
        bars.append(("Fit no theme", n_documents - n_placed, GREY))
    labels, sizes, colours = zip(*bars, strict=True)
    with pictures.drawing(path, *_SLIDE) as figure:
        rcParams["savefig.dpi"] = _DOTS_PER_INCH  # until the block ends
        figure.get_layout_engine().set(w_pad=0.45, h_pad=0.25)
        figure.suptitle(
            f"{len(top)} themes in {n_documents:,} documents", x=0.035, ha="left", size=24, weight="bold", color=INK
        )
        axes = figure.subplots()
        drawn = axes.barh(range(len(bars)), sizes, color=colours, height=0.7)
        figures = [f"{size / n_documents:.1%}  ({size:,})" for size in sizes]
        axes.bar_label(drawn, figures, padding=6, size=14, color=FAINT)
        axes.set_yticks(range(len(bars)), labels, size=15, color=INK)
        axes.set(xticks=[], xlim=(0, 1.3 * max(sizes)), ylim=(max(len(bars), 6) - 0.4, -0.8))
        axes.tick_params(length=0, pad=8)
        axes.spines[:].set_visible(False)
