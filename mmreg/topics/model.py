"""The base of models of documents. Its methods are short: the work is in the modules beside it."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from mmreg.data.inputs import Documents, require_same_order
from mmreg.data.tokenizer import Tokenizer
from mmreg.engine.estimate import Estimate
from mmreg.errors import InputError
from mmreg.estimator.data import Data, is_worth_narrowing
from mmreg.estimator.memory import memory_needed, require_memory
from mmreg.estimator.model import Model
from mmreg.estimator.plugin import Regularizer
from mmreg.evaluation import matching, topics
from mmreg.evaluation.perplexity import perplexity
from mmreg.settings import is_auto, require_whole
from mmreg.topics import coding, effects, group_words, label_shares, lookup, scoring, tables, tokens, words
from mmreg.topics.editing import changes, seen, updating
from mmreg.topics.editing.draft import Draft
from mmreg.topics.editing.lineage import Lineage
from mmreg.topics.editing.origin import Origin
from mmreg.topics.inference import Inference, NewDocuments, Placed, complete
from mmreg.topics.names import by_node, other_names, topic_names
from mmreg.topics.naming.again import Namer, checked_source, names_by_namer
from mmreg.topics.naming.text_names import TextNames, source_of
from mmreg.topics.themes import assignment, counting, tree
from mmreg.topics.themes.survey import Findings, Survey
from mmreg.topics.training import Training

Topics = int | str | Sequence[int | str]


class TopicModel(TransformerMixin, Model):
    """A model whose first sites are the "tokens", with a `doc` and a `word` axis. A subclass defines `posterior`.

    A subclass that declares `inputs`, even as (), promises to read nothing else about the documents. Its `add_sites`
    and `posterior` are then called for new documents too. Any other model treats new documents as LDA does.

    A topic's number is its position in every array and list. Methods take a topic by its number or its name, and a
    word may be a phrase or a pattern such as "deliver*".
    """

    reads = "documents"

    tokenizer: Tokenizer | None = None
    """How texts are read; None is `Tokenizer()`."""
    n_inference_sweeps: int = 100
    """Sweeps over each new document. The first quarter is burn-in."""

    # What a fit leaves, besides `vocabulary_` and `tokenizer_`. Annotations would make these settings.
    lineage_ = Lineage()
    """The names, bans and past tokens that the model has from renamings, edits and updates."""
    given_inputs_ = cast(Sequence[str], ())
    """The names of the inputs that the last fit was given, which an edit or an update needs again."""
    _training = Training()
    """The arguments of the last fit, on which effects refit. They are never saved or pickled."""
    _text_names = TextNames()
    """The topics' names from the texts, and their typical texts' rows."""
    _survey = Survey()
    """How the training documents lie around the topics."""
    _remembers_answers = False
    """Set on the copy that `remembering` gives."""
    _unsaved_state = (*Model._unsaved_state, "_training", "_text_names", "_survey", "_remembers_answers")

    # Fitting

    def check_settings(self) -> None:
        super().check_settings()
        require_whole("n_inference_sweeps", self.n_inference_sweeps, 1)
        if not isinstance(self.tokenizer, Tokenizer | None):
            raise InputError(f"tokenizer must be an mmreg.Tokenizer, not {self.tokenizer!r}.")

    def read(self, X: Any, y: Any, keywords: Mapping[str, Any]) -> Data:
        X = tokens.materialize(X)
        require_same_order(X, {"y": y} | {name: value for name, value in keywords.items() if name != "vocabulary"})
        self._training = Training(X, y, keywords)
        data = super().read(X, y, keywords)
        self.given_inputs_ = sorted(data.inputs)
        scoring.require_inputs_reach_the_scorer(self, keywords)
        if origin := keywords.get("continues"):
            origin.require_same_names(self.fitted_regularizers())
        if origin is None or origin.has_text_names:
            self._text_names = TextNames(source_of(X))
        self._survey = Survey.of_fit(X, data)
        return data

    def prepare(
        self,
        X: Any,
        y: Any,
        *,
        vocabulary: Any = None,
        groupings: Any = None,
        continues: Origin | None = None,
        **unread: Any,
    ) -> Data:
        self.refuse_unread(unread)
        if continues is None:
            learnt, counts, n_unseen = words.learn(self, tokens.materialize(X), y, vocabulary)
            self._take_words(learnt)
            self.lineage_ = Lineage(seen=seen.OfFirstFit(counts))
        else:
            self._set_fit_state(self._fit_state() | dict(continues.state))
            counts = continues.counts
            n_unseen = None
        if counts.nnz == 0:
            raise InputError("No words are left: every document is empty.")
        n_tokens = int(counts.data.sum())
        takes_runs = groupings is None and all(plugin.takes_runs for plugin in (self, *self.regularizers))
        has_runs = takes_runs and is_worth_narrowing(n_tokens)
        require_memory(memory_needed(n_tokens, 0, 2, 0, self.n_chains, has_runs))  # the tables are checked later
        data = tokens.as_sites(counts, self.vocabulary_, groupings, n_unseen, has_runs=has_runs)
        observed = self.read_target(y, counts.shape[0])
        return replace(data, observed=observed, inherited=None if continues is None else continues.inherited)

    def _take_words(self, learnt: words.Words) -> None:
        self.vocabulary_ = learnt.vocabulary
        self.tokenizer_ = learnt.tokenizer
        self.n_features_in_ = len(learnt.vocabulary)
        if learnt.column_names is not None:
            self.feature_names_in_ = learnt.column_names

    def tokenizer_for(self, y: Any) -> Tokenizer:
        """An unfitted tokenizer for a fit on this target. Counting a word once in a document predicts better."""
        tokenizer = Tokenizer() if self.tokenizer is None else clone(self.tokenizer)
        if is_auto(tokenizer.count_once):
            tokenizer.set_params(count_once=needs_target(self))
        return tokenizer

    def read_target(self, y: Any, n_documents: int) -> dict[str, np.ndarray]:
        """What the model's terms need of y, for `data.observed`."""
        return {}

    def training_target(self) -> Any:
        """The y of the last fit, which an edit uses again."""
        return None

    def content_of(self, X: Any, data: Data) -> tuple[sparse.csr_array, list[str] | None, None]:
        return data.word_counts(), tokens.as_texts(X), None

    def fitted_regularizers(self) -> dict[str, Regularizer]:
        fitted = super().fitted_regularizers()
        if not hasattr(self, "vocabulary_"):
            return fitted
        finder = words.finder(self)
        return {label: each.with_words(finder) if each.reads_words else each for label, each in fitted.items()}

    def offers(self) -> set[str]:
        offered = super().offers()
        if self.__sklearn_is_fitted__() and coding.find(self) is not None:
            offered.add("predict_labels")
        return offered

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags

    # Saving

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("lineage_", None)
        lineage = self.lineage_
        if self.__sklearn_is_fitted__():  # the documents aren't stored, so all that needs them is worked out now
            state["survey_"] = self.survey()
            paths, names = self._branches()
            shown = {**names, **lineage.given_branch_names}  # a name that was replaced may have had a rare word
            lineage = replace(lineage, paths=[list(path) for path in paths], kept_branch_names=shown)
        return state | lineage.as_attributes() | self._text_names.as_attributes(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        lineage = Lineage.take_from(state)
        text_names = TextNames.take_from(state)
        findings = state.pop("survey_", None)
        super().__setstate__(state)
        if findings is not None:
            self._survey = Survey(findings=findings)
        if text_names.exist:
            self._text_names = text_names
        if lineage.as_attributes():
            self.lineage_ = lineage

    def check_loaded(self) -> None:
        tokenizer_words = (self.tokenizer_ or self).vocabulary_
        shape = (self.alpha_.shape[-1], len(self.vocabulary_))
        if self.components_.shape != shape or list(tokenizer_words) != list(self.vocabulary_):
            raise ValueError("its vocabulary doesn't match its topics")
        if not isinstance(self.seed_, int) or not 0 <= self.seed_ < 2**63:
            raise ValueError(f"its seed is {self.seed_!r}")

    # New documents

    def inference(self) -> Inference:
        """What stays set up between calls. It lasts until the next fit, and no pickle or file holds it."""
        return self._once("inference", lambda: Inference(self.as_fitted()._referring_to(Training())))

    def count_words(self, X: Any) -> sparse.csr_array:
        """New documents as counts over `vocabulary_`. Unseen and banned words are skipped."""
        new_words = self.inference().words
        if isinstance(X, NewDocuments):
            return X.counts
        X = tokens.materialize(X.X if isinstance(X, Documents) else X)
        return new_words.without_banned(new_words.count(X))

    def read_new(self, X: Any, **inputs: Any) -> NewDocuments:
        """New documents' counts, with their other inputs checked."""
        if isinstance(X, NewDocuments):
            return X
        X = tokens.materialize(X)
        require_same_order(X, inputs)
        inference = self.inference()
        counts, n_unseen = inference.words.count_with_unseen(tokens.materialize(X.X) if isinstance(X, Documents) else X)
        return inference.read(counts, X, inputs, n_unseen)

    def transform(self, X: Any, **inputs: Any) -> np.ndarray:
        """Documents × K proportions. A row sums to 1, and depends on no other row.

        X and `inputs` are as for `fit`, but a matrix of links has a column for each training document.
        """
        return self.infer(self.read_new(X, **inputs), self.best_chain_)

    def fit_transform(self, X: Any, y: Any = None, **inputs: Any) -> np.ndarray:
        """`fit`, then `transform`. Unlike `doc_topics_`, these proportions haven't seen a document's own target."""
        X = tokens.materialize(X)
        declared = {name: value for name, value in inputs.items() if name in self.all_inputs()}
        return self.fit(X, y, **inputs).transform(X, **declared)

    def infer(self, counts: sparse.csr_array | NewDocuments, chain: Estimate, **inputs: Any) -> np.ndarray:
        """The proportions of `count_words`' or `read_new`'s result, under the topics of one of `chains_`."""
        inference = self.inference()
        if isinstance(counts, NewDocuments):
            documents = counts
        else:
            documents = inference.read(tokens.whole_counts(counts), None, inputs)
        if not self._remembers_answers:
            return inference.place(documents, chain, self.thread_count).proportions
        key = "proportions", id(chain), documents.key()
        return self._once(key, lambda: inference.place(documents, chain, self.thread_count).proportions).copy()

    def remembering(self) -> Self:
        """A copy that samples the same new documents only once, for a caller with several questions about them."""
        self.inference()  # so that the copy shares it
        twin = copy.copy(self)
        twin._remembers_answers = True
        twin._memo = dict(self._memo)
        return twin

    def perplexity(self, X: Any, **inputs: Any) -> float:
        """By document completion: half of each document's tokens give its proportions, and the rest are scored.

        Vectors, links and covariates may have been made from the scored words, so they don't help to place a document.
        """
        scored, proportions = complete(self, self.read_new(X, **inputs))
        return perplexity(scored, proportions, self.components_)

    def score(self, X: Any, y: Any = None, **inputs: Any) -> float:
        """By how many nats the topics beat word frequencies on a document's held-out half, so higher is better."""
        return scoring.gain_over_frequencies(self, self.read_new(X, **inputs))

    # Each document's topic, and the tree

    def assign(self, X: Any = None, **inputs: Any) -> pd.DataFrame:
        """A row for each new document, or without X, for each training one. X and `inputs` are as for `transform`.

        It has the `topic` with the document's largest `share`, and its `name`. They are missing if the document is
        blank, a non-answer, or far from every topic. `typicality` is the share of training documents that were farther.
        """
        return self._assignment_of(X, inputs).table(self.topic_names_)

    def _assignment_of(self, X: Any, inputs: Mapping[str, Any]) -> assignment.Assignment:
        if X is None and inputs:
            raise InputError(f"{min(inputs)} describes new documents, so pass those too.")
        return self.assignment(None if X is None else self.read_new(X, **inputs))

    def assignment(self, documents: NewDocuments | None = None) -> assignment.Assignment:
        """What `assign` gives, as arrays."""
        findings = self.survey()
        if documents is None:
            return self._once("assignment", lambda: assignment.of_training(self, findings))
        measure = partial(assignment.closeness_of_new, findings)
        placed: Placed = self.inference().place(documents, self.best_chain_, self.thread_count, measure)
        if self._remembers_answers:
            self._memo["proportions", id(self.best_chain_), documents.key()] = placed.proportions
        return assignment.of_new(self, documents.counts, *placed)

    def topic_tree(self) -> pd.DataFrame:
        """A row for each `node`, with its `parent`, `level`, `name`, `documents` and their `share` of all.

        Level 1 is the coarsest, and the last holds the topics. A document that fits no topic is in no node.
        """
        return self.tree().table(self.assignment())

    def documents_by(self, column: Any, *, period: str | float = "auto", X: Any = None, **inputs: Any) -> pd.DataFrame:
        """How many documents of each group are in each node of `topic_tree`. `topic_shares` has shares of words.

        A row has the `group`, its `size`, the node's `level`, `node`, `parent` and `name`, and its `documents` and
        their `share` of the group. Each level ends with the documents that have no theme, so it adds up to the size.

        Parameters
        ----------
        column
            A value, a list of values or a date for each document.
        period
            For dates, such as "month" or "year"; or for numbers, a width.
        X, **inputs
            New documents to count, as for `assign`. By default the training ones are counted.
        """
        documents = self._training.X if X is None else X
        return counting.documents_by(self, column, period, documents, self._assignment_of(X, inputs))

    @property
    def doc_levels_(self) -> pd.DataFrame:
        """Training documents × levels, coarsest first: each document's node, or missing if it fits no topic."""
        return self.tree().levels_of(self.assignment().topics)

    def tree(self) -> tree.Tree:
        """What `topic_tree` and `doc_levels_` are made from."""
        return tree.named(self, *self._branches())

    def survey(self) -> Findings:
        """The topics' centres, and how close the training documents are to them."""
        return self._once("survey", lambda: self._survey.of(self))

    def topic_likeness(self) -> np.ndarray:
        """Topics × topics cosines, by which the tree groups them."""
        return tree.likeness(self, self.survey())

    def _branches(self) -> tuple[list[tuple[int, ...]], dict[int, str]]:
        """Each topic's path, and each branch's default name."""
        paths = self._once("paths", lambda: tree.paths_of(self, self.survey()))
        naming = self._text_names
        find_names = partial(tree.default_branch_names, self, paths, naming.source)
        return paths, self._once(("branch names", naming), find_names)

    # The topics

    @property
    def components_(self) -> np.ndarray:
        """K × V, the topics' distributions over words."""
        return self.best_chain_.emissions("word")

    @property
    def doc_topics_(self) -> np.ndarray:
        """The training documents' proportions, as sampled. A supervised model's have seen the targets."""
        return self.best_chain_.proportions("doc")

    @property
    def alpha_(self) -> np.ndarray:
        """The prior on a document's topics: K numbers, or documents × K if each has its own."""
        return self.best_chain_.priors["doc"]

    @property
    def gamma_(self) -> float:
        """The prior on a topic's words, or its mean if it differs by word. It leaves out what an update adds."""
        prior = self.best_chain_.priors["word"]
        if self.lineage_.flat_gamma is not None:
            return self.lineage_.flat_gamma
        return float(prior[0] if prior.ndim == 1 else prior.mean())

    @property
    def topic_sizes_(self) -> np.ndarray:
        """Each topic's share of the training tokens."""
        totals = self.best_chain_.counts["word"].sum(axis=0, dtype=float)
        return totals / totals.sum()

    @property
    def topic_order_(self) -> np.ndarray:
        """The topics' numbers as tables show them, largest first."""
        return np.argsort(-self.topic_sizes_, kind="stable")

    @property
    def stability_(self) -> np.ndarray:
        """From 0 to 1, how closely each topic recurs in the other chains. A copy or an empty topic has 0."""
        check_is_fitted(self)
        if len(self.chains_) < 2:
            raise AttributeError("stability_ compares chains. Fit with n_chains=2 or more.")
        return matching.stability([chain.emissions("word") for chain in self.chains_], sizes=self.topic_sizes_)

    def top_words(self, n_words: int = 10) -> list[list[str]]:
        """Each topic's most probable words."""
        require_whole("n_words", n_words, 1)
        columns = topics.top_words(group_words.listed_chances(self), n_words)
        return self.vocabulary_[columns].tolist()

    def distinctive_words(self, n_words: int = 10) -> list[list[str]]:
        """The words that are both frequent in each topic and rare in the others."""
        require_whole("n_words", n_words, 1)
        columns = topics.distinctive_words(group_words.listed_chances(self), self.topic_sizes_, n_words)
        return self.vocabulary_[columns].tolist()

    @property
    def topic_names_(self) -> list[str]:
        """The name you gave a topic, or else a regularizer's name for it, or else phrases of its texts.

        Without texts, or if they share no phrase, it is the topic's most distinctive words.
        """
        return topic_names(self, self._text_names.of(self).names)

    @property
    def typical_rows_(self) -> list[int | None]:
        """For each topic, the row of a typical training text. None without texts, or for a topic that has none."""
        return list(self._text_names.of(self).typical_rows)

    def name_topics(self, namer: Namer | None = None, *, texts: Any = None, cluster_by: Any = None) -> Self:
        """Name the topics anew. Typed names, and those of seeds and classes, stay.

        Parameters
        ----------
        namer
            Your own function from a topic's typical texts and its distinctive words, two lists, to its name or None.
            Without one, the names are phrases of the texts, as after a fit.
        texts
            A text for each training document, for a model that was loaded, or fitted on counts or tokens.
        cluster_by
            A value for each document. Those that share one, such as an author, count as one of the five documents
            that must have a phrase.
        """
        check_is_fitted(self)
        source = checked_source(self, self._text_names.source, texts, cluster_by)
        kept = {} if namer is None else {**self.lineage_.kept_names, **names_by_namer(self, source, namer)}
        self.lineage_ = replace(self.lineage_, kept_names=kept, kept_branch_names={})
        self._text_names = TextNames(source)
        return self

    def names_by_words(self) -> list[str]:
        """Each topic's three most distinctive words, whatever it is called."""
        names = self._once(
            "names", lambda: topics.default_names(group_words.listed_chances(self), self.topic_sizes_, self.vocabulary_)
        )
        return list(names)

    def rename_topics(self, names: Mapping[Any, str]) -> Self:
        """Rename topics or branches, each picked by its present name or number. The names last until the next fit."""
        of_topics, of_branches = by_node(names, self.tree(), self.lineage_.given_branch_names, other_names(self))
        self.lineage_ = replace(
            self.lineage_,
            given_names={**self.lineage_.given_names, **of_topics},
            given_branch_names={**self.lineage_.given_branch_names, **of_branches},
        )
        return self

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        """The topics' names, which are those of `transform`'s columns."""
        return np.array(self.topic_names_, object)

    def topic_table(self, n_words: int = 10) -> pd.DataFrame:
        """A row for each topic: its number, name, size and words, and where they apply, its stability and effect."""
        return tables.topic_table(self.as_fitted(), n_words)

    def words_by(self, column: Any, n_words: int = 10, *, X: Any = None) -> pd.DataFrame:
        """Each topic's words in each group of a column, such as a language, that has a value for each document.

        A row has the `topic`, its `name`, the `group`, the group's `documents`, its `tokens` in the topic, and its
        `top_words` and `distinctive_words` there. A model that was loaded needs X, the documents of its last fit.
        """
        return group_words.words_by(self, column, n_words, self._training.X if X is None else X)

    def ambiguous_words(self, n_words: int = 10, min_count: int = 20) -> tables.AmbiguousWords:
        """The words spread over the most topics and over the fewest, among those seen `min_count` times or more.

        A rare word can't be spread widely, whatever it means. If too few are that common, the commonest stand in.
        """
        return tables.ambiguous_words(self, n_words, min_count)

    def compare_topics(self, other: "TopicModel", n_words: int = 10) -> pd.DataFrame:
        """Match topics one-to-one with another model's, on the words that both know.

        A row has a topic, its match, their similarity from 0 to 1, and the top words that the match lost and gained.
        The surplus topics of the larger model have rows with no match.
        """
        if not isinstance(other, TopicModel):
            raise InputError(f"Topics can be compared with another fitted topic model's, not with {other!r:.60}.")
        return tables.compare_topics(self, other, n_words)

    def pyldavis_data(self) -> dict[str, Any]:
        """For `pyLDAvis.prepare(**model.pyldavis_data())`. The topics keep their numbers there."""
        return tables.pyldavis_data(self)

    def word_topics(self, word: str) -> pd.DataFrame:
        """The topics that hold at least 1% of a word's tokens, most first.

        A row has the `word`, the `topic` and its `name`, the word's `count` there and the `share` of its tokens that
        this is, its `probability` in the topic and its `rank` among the topic's words.
        """
        return lookup.word_topics(self, word)

    def top_documents(self, topic: int | str, n: int = 10, *, texts: Any = None) -> pd.DataFrame:
        """The training documents with the largest share of a topic: their `row`, `share` and number of `tokens`.

        A model keeps no texts. Given the `texts` that it was last fitted on, the table also has each one's `passage`
        that is richest in the topic, and that passage's `words` of the topic.
        """
        return lookup.top_documents(self, topic, n, texts)

    # Shares by group, and effects

    def topic_shares(
        self,
        column: Any,
        level: float = 0.95,
        *,
        tree_level: int | None = None,
        cluster_by: Any = None,
        cross_fit: int | str = "auto",
        X: Any = None,
        y: Any = None,
        **inputs: Any,
    ) -> pd.DataFrame:
        """Each topic's mean share by a column with a value for each training document, with intervals and tests.

        Documents with no value or no words are left out. The columns are `shares_by_group`'s, `name` and `method`.
        The keywords are as for `estimate_effects`, which gives the same figures, but `cluster_by` takes only values.
        """
        return effects.topic_shares(
            self.as_fitted(), column, level, cluster_by, cross_fit, Training(X, y, inputs), tree_level
        )

    def estimate_effects(
        self,
        formula: str,
        covariates: Any,
        *,
        table: str = "coefficients",
        tree_level: int | None = None,
        cluster_by: Any = None,
        level: float = 0.95,
        cross_fit: int | str = "auto",
        X: Any = None,
        y: Any = None,
        **inputs: Any,
    ) -> pd.DataFrame:
        """How each topic's share of a document depends on covariates, other things equal.

        Parameters
        ----------
        formula
            Such as "treatment * party + bs(day, df=10)".
        covariates
            A DataFrame or a dict of columns, with a row for each training document.
        table
            "coefficients" has a row for each topic and term. "contrasts" compares values of a column, and "curves"
            follows each continuous column. Both average over the documents' other covariates.
        tree_level
            A level of `topic_tree`, 1 being the coarsest. Its nodes then stand in the column `topic`.
        cluster_by
            A column's name or its values. Documents that share one, such as an author, needn't be independent.
            Nor need copies and near-copies, or the passages of `cut_into_passages`.
        level
            Of the intervals. `lower`, `upper` and `p_value` are for one topic. The `_adjusted` columns and `differs`
            allow for testing all K, and all of a category's values.
        cross_fit
            How many refits give each document shares from topics that never saw it; 0 for none. "auto" is 5 if the
            model was fitted on more than the texts, such as a target or covariates, and otherwise 0.
        X, y, **inputs
            What `fit` was given, for a model that was loaded, pickled or deeply copied, since it keeps no documents.
        """
        given = Training(X, y, inputs)
        model = self.as_fitted()
        return effects.estimate_effects(
            model, formula, covariates, table, cluster_by, level, cross_fit, given, tree_level
        )

    def _referring_to(self, training: Training) -> Self:
        """A copy that takes `training` for the arguments of its fit."""
        twin = copy.copy(self)
        twin._training = training
        twin._memo = {}
        return twin

    # Classes, under a regularizer with a `coding`, such as `mmreg.Labels`

    @property
    def given_labels_(self) -> np.ndarray:
        """What each training document was coded with: a code or a list of codes, [] for none, or else None."""
        return coding.given_labels(self)

    @property
    def doc_label_proba_(self) -> pd.DataFrame:
        """Training documents × codes probabilities: 1 or 0 for a coded one, and NaN for another that says nothing."""
        return coding.training_chances(self)

    @property
    def doc_labels_(self) -> np.ndarray:
        """Each training document's likeliest code or, if it can have several, their list. None if it says nothing."""
        return coding.chosen(self, self.doc_label_proba_)

    def predict_label_proba(self, X: Any, **inputs: Any) -> pd.DataFrame:
        """New documents × classes probabilities, NaN with no known word. X and `inputs` are as for `transform`."""
        return coding.new_chances(self, X, inputs)

    def predict_labels(self, X: Any, **inputs: Any) -> np.ndarray:
        """Each new document's code or codes, as in `doc_labels_`."""
        return coding.chosen(self, self.predict_label_proba(X, **inputs))

    def documents_to_code(self, n_documents: int = 20) -> pd.DataFrame:
        """The uncoded training documents that are most worth coding next: `row`, `topic`, `label` and `probability`.

        A label helps most in a large topic that has few, so such topics come first, each by its most typical documents.
        """
        return coding.documents_to_code(self, n_documents)

    def documents_to_check(self, n_documents: int = 100) -> pd.DataFrame:
        """A random sample of the training documents, to code by hand: each one's `row`, and whether it is `coded`.

        Code them in order. A fit that has their codes goes on where they end, and the rounds make one random sample.
        """
        return label_shares.documents_to_check(self, n_documents)

    def label_shares(
        self, sample: Any = None, by: Any = None, *, weights: Any = None, population: bool = False, level: float = 0.95
    ) -> pd.DataFrame:
        """Each code's `share` of the training documents that aren't blank, with an interval `lower` to `upper`.

        Parameters
        ----------
        sample
            The positions that were drawn at random from all the documents, and coded for the fit. Leave out those
            chosen any other way. Without a sample, the shares are the model's own, and have no interval.
        by
            A value, a list of values or a date for each document. The table then has a row for each `group` and code.
        weights
            A survey weight for each document.
        population
            Whether the intervals are for a population that the documents were drawn from. By default they are for
            what coding every document would give.
        """
        return label_shares.label_shares(self, sample, by, weights, population, level)

    # Edits and updates. Each gives a new model, and leaves this one as it is. In an edit, X is the documents that the
    # model was last fitted on, and `keywords` are as they were for `fit`.

    def merge_topics(self, topics: Topics, X: Any = None, *, name: str | None = None, **keywords: Any) -> Self:
        """A new model in which these topics are one, under the lowest of their numbers. Later topics move up.

        Their counts are added, so most models need no documents. A model that does says so.

        A branch of the tree, given alone, becomes one topic. Given with others, it takes in their children, or the
        topics given, and no topic changes.
        """
        if isinstance(X, int | np.integer | str):
            raise InputError(f"Give the topics to merge as one list, as in merge_topics([{topics!r}, {X!r:.40}]).")
        draft = Draft(self, X)
        draft.merge(topics, name)
        return draft.finish(**keywords)

    def split_topic(
        self,
        topic: int | str,
        X: Any,
        *,
        words: Sequence[str] | Sequence[Sequence[str]] | Mapping[str, Sequence[str]] | None = None,
        n_parts: int | None = None,
        **keywords: Any,
    ) -> Self:
        """A new model in which this topic is two, or `n_parts`. One keeps its number, and the others come last.

        `words=["hockey", "nhl"]` takes a new topic out of it around those words, and
        `words={"hockey": ["nhl"], "baseball": ["pitch*"]}` makes it into named parts.
        """
        draft = Draft(self, X)
        draft.split(topic, words, n_parts)
        return draft.finish(**keywords)

    def drop_topics(self, topics: Topics, X: Any, **keywords: Any) -> Self:
        """A new model without these topics, whose tokens go to the others. Later topics move up."""
        draft = Draft(self, X)
        draft.drop(topics)
        return draft.finish(**keywords)

    def ban_words(self, words: str | Sequence[str], X: Any, *, topics: Topics | None = None, **keywords: Any) -> Self:
        """A new model in which `topics` can't hold these words. By default none can, and the words aren't counted."""
        draft = Draft(self, X)
        draft.ban(words, topics)
        return draft.finish(**keywords)

    def update(
        self,
        X: Any,
        y: Any = None,
        *,
        n_new_components: int | str | None = None,
        past_weight: float | str = "auto",
        cluster_by: Any = None,
        **keywords: Any,
    ) -> Self:
        """A new model, fitted on new documents with this one's topics as the prior. The old documents aren't needed.

        Parameters
        ----------
        X, y, **keywords
            As for `fit`. A matrix of counts with other columns than before needs its `vocabulary`.
        n_new_components
            How many topics to add. The old ones keep their numbers, names and places in the tree. "auto" adds one for
            each new theme. It is the default if the first fit chose K, and otherwise the default is 0.
        past_weight
            What a token of the past counts for, where a new one counts 1. Below 1, the past fades with each update.
            "auto" is 1 for the documents of the last fit, and less for older ones, whose topics knew less.
            Documents that the model had already, as in a cumulative export, count once.
        cluster_by
            A value for each document. In `topic_changes`, those that share one, such as an author, count as one.
        """
        return updating.update(self, X, y, n_new_components, past_weight, cluster_by, keywords)

    def topic_changes(self) -> pd.DataFrame:
        """After `update`: whether each topic is new, grew, shrank or drifted, with its sizes and rising words."""
        return changes.topic_changes(self)

    def unfit_documents(self) -> pd.DataFrame:
        """After `update`: the new documents to which `assign` gives no topic, blanks aside, worst first, by `row`.

        `unknown` is the share of a document's words that the model doesn't know, and `fit` the bits for each word by
        which the old topics predict them better than word frequencies do.
        """
        return changes.unfit_documents(self)

    def carry_over(self, earlier: Self, moves: np.ndarray, past_weight: float | None) -> None:
        """For a model's author: called on the unfitted new model, to adapt its settings and set what it remembers.

        `moves` is earlier K × K, the share of each earlier topic's tokens that goes to each new one. `past_weight`
        is None in an edit. Attributes that end in "_" stay through the fit.
        """

    def finish_merge(self, earlier: Self, moves: np.ndarray) -> bool:
        """For a model's author: called once the counts are added up, to fill in the rest of `best_chain_.parameters`.

        It gives False if the model has to be sampled again.
        """
        return earlier.best_chain_.parameters.keys() <= self.best_chain_.parameters.keys()

    def _inherit(self, learnt: words.Words, lineage: Lineage) -> None:
        """Start this unfitted model with the words and the lineage that it has from an earlier one."""
        self._take_words(learnt)
        self.lineage_ = lineage

    def _take_merged(self, earlier: Self, chain: Estimate, moves: np.ndarray, training: Training) -> None:
        """Become fitted without sampling: `chain` has the merged counts, and the rest is as in the earlier model."""
        self._set_fit_state(earlier._fit_state() | self._fit_state() | {"choice_": None})
        self.chains_ = [chain]
        self._training = training
        self._text_names = earlier._text_names.merged(earlier, moves)
        self._survey = earlier._survey.merged(self, earlier, moves)
        self._seal()

    def _note_update(self, findings: changes.Findings) -> None:
        self.lineage_ = replace(self.lineage_, **findings._asdict())


def needs_target(model: BaseEstimator) -> bool:
    """Whether the model predicts a y, as a regressor or as a classifier."""
    return get_tags(model).estimator_type in ("regressor", "classifier")
