"""Classes for every document, from a regularizer that ties topics to a few coded ones."""

from typing import Any

import numpy as np
import pandas as pd

from mmreg.settings import require_whole
from mmreg.topics.tables import FittedTopics


class CodedTopics(FittedTopics):
    """All of this needs a regularizer with a `coding`, such as `mmreg.Labels`."""

    def offers(self) -> set[str]:
        is_coded = self.__sklearn_is_fitted__() and self._coding(required=False) is not None
        return super().offers() | ({"predict_labels"} if is_coded else set())

    @property
    def given_labels_(self) -> np.ndarray:
        """The class with which each training document was coded, or None."""
        by_topic, codes = self._coding()
        return np.array([*by_topic.columns, None], object)[codes]

    @property
    def doc_label_proba_(self) -> pd.DataFrame:
        """Training documents × classes: each one's probability. A coded document has 1 for its own class."""
        by_topic, codes = self._coding()
        chances = self.label_proba_of(self.doc_topics_).to_numpy(copy=True)
        chances[codes >= 0] = np.eye(by_topic.shape[1])[codes[codes >= 0]]
        return pd.DataFrame(chances, columns=by_topic.columns)

    @property
    def doc_labels_(self) -> np.ndarray:
        """Each training document's likeliest class."""
        return self.doc_label_proba_.idxmax(axis=1).to_numpy()

    def predict_label_proba(self, X: Any, **inputs: Any) -> pd.DataFrame:
        """New documents × classes: each one's probability. X and `inputs` are as for `transform`."""
        self._coding()
        return self.label_proba_of(np.asarray(self.transform(X, **inputs)))

    def predict_labels(self, X: Any, **inputs: Any) -> np.ndarray:
        """Each new document's likeliest class."""
        return self.predict_label_proba(X, **inputs).idxmax(axis=1).to_numpy()

    def label_proba_of(self, proportions: np.ndarray) -> pd.DataFrame:
        """The classes' probabilities for documents with these topic proportions."""
        by_topic, _ = self._coding()
        # Not a matrix product, whose rounding can depend on the other rows.
        return pd.DataFrame(
            {name: (proportions * chances.to_numpy()).sum(axis=1) for name, chances in by_topic.items()}
        )

    def documents_to_code(self, n_documents: int = 20) -> pd.DataFrame:
        """The uncoded training documents that are most worth coding next: `row`, `topic`, `label` and `probability`.

        A label helps most in a large topic that has few, so those come first, each by the documents most typical of it.
        """
        require_whole("n_documents", n_documents, 1)
        (_, codes) = self._coding()
        shares = self.doc_topics_
        chances = self.doc_label_proba_
        table = pd.DataFrame({"row": range(len(codes)), "topic": shares.argmax(axis=1), "label": self.doc_labels_})
        table["probability"] = chances.max(axis=1)
        doubt = (1 - table["probability"]).groupby(table["topic"]).transform("sum")
        n_coded = pd.Series(codes >= 0).groupby(table["topic"]).transform("sum")
        has_words = self.best_chain_.counts["doc"].any(axis=1)
        merit = ((1 - table["probability"]) * shares.max(axis=1))[(codes < 0) & has_words]
        place = merit.groupby(table["topic"]).rank(method="first", ascending=False)
        worth = (doubt / (n_coded + place)).dropna()
        return table.loc[worth.sort_values(ascending=False, kind="stable").index[:n_documents]].reset_index(drop=True)

    def _coding(self, required: bool = True) -> Any:
        shares = self.doc_topics_
        coding = next(filter(None, (each.coding(shares) for each in self.fitted_regularizers().values())), None)
        if coding is None and hasattr(self, "kept_coding_"):  # from before an update that had no coded documents
            coding = pd.DataFrame(self.kept_coding_[0], columns=self.kept_coding_[1]), np.full(len(shares), -1)
        if coding is None and required:
            raise AttributeError("Classes need coded documents. Fit with regularizers=[mmreg.Labels()] and labels=...")
        return coding
