"""One column of `data.by`: what it holds, and the tables of the topics by its groups or periods."""

import numpy as np
import pandas as pd
from scipy import sparse

from mmreg.data.column_types import as_dates, as_years
from mmreg.estimator.topic_effects import Shares, named
from mmreg.estimator.topic_model import TopicModel
from mmreg.evaluation import trends
from mmreg.evaluation.shares import shares_by_group

_TESTS = ["p_value", "p_adjusted", "differs"]
_MOST_PERIODS_WITH_WORDS = 200


class ByColumn:
    def __init__(self, values: pd.Series, period: str | float) -> None:
        """`values` are numbers, dates, or for each row a tuple of the groups that it is in."""
        self.values, self.is_ordered = values, values.dtype.kind in "fM"
        self._groups = pd.Series(trends.periods_of(values, period)) if self.is_ordered else values

    def tables(
        self, model: TopicModel, counts: sparse.csr_array, shares: np.ndarray, honest: Shares | None
    ) -> dict[str, pd.DataFrame]:
        """The figures are those of `shares`. If those have seen this column, the tests are of the `honest` ones."""
        has_words, order = counts.sum(axis=1) > 0, model.topic_order_
        method = "sampled shares" + (f"; tested on {honest.method}" if honest else "")
        table = shares_by_group(shares[has_words][:, order], self._groups[has_words])
        tested = shares if honest is None else _as_proportions(honest.values)
        if honest:
            tests = shares_by_group(tested[has_words][:, order], self._groups[has_words])
            table["p_value"] = tests["p_value"]
            table["differs"] = tests["differs"] & (tests["difference"] * table["difference"] > 0)
        table = table.assign(topic=order[table["topic"]], group=table["group"].astype(object), method=method)
        table.insert(2, "name", model.get_feature_names_out()[table["topic"]])
        table.insert(0, "column", self.values.name)
        if not self.is_ordered:
            return {"shares": table}
        tables = {"shares": table.assign(middle=table["group"].map(self._middles(has_words)))}
        if (curves := trends.trend(self.values[has_words], shares[has_words])) is not None:
            if honest and (again := trends.trend(self.values[has_words], tested[has_words])) is not None:
                curves[_TESTS] = again[_TESTS]
            tables["trends"] = named(curves, model, method)
        if 2 < self._groups.nunique() <= _MOST_PERIODS_WITH_WORDS:
            words = trends.words_by_period(counts, shares, model.components_, self._groups.array, model.vocabulary_)
            words.insert(0, "column", self.values.name)
            tables["period_words"] = named(words, model, method).drop(columns="method")
        return tables

    def _middles(self, rows: np.ndarray) -> pd.Series:
        """Each period's mean value, which is where a plot puts it."""
        is_dated = self.values.dtype.kind == "M"
        means = (as_years(self.values) if is_dated else self.values)[rows].groupby(self._groups[rows]).mean().dropna()
        return pd.Series(as_dates(means) if is_dated else means.to_numpy(), means.index.astype(object))


def _as_proportions(unshrunk: np.ndarray) -> np.ndarray:
    kept = np.nan_to_num(unshrunk).clip(0) + 1e-12
    return kept / kept.sum(axis=1, keepdims=True)
