"""The toolkit for writing a model or a regularizer. The built-in ones import nothing else of mmreg."""

from mmreg.data.categories import respell, unify
from mmreg.data.encoder import encode, open_encoder, pin_encoder, suitable_encoder
from mmreg.data.formula import Design, Formula
from mmreg.data.graph import Graph
from mmreg.data.inputs import Column, Links, Lists, Table, Vectors, name_of
from mmreg.data.readers import CorpusFile
from mmreg.data.tfidf import inverse_frequencies, tf_idf
from mmreg.engine.counts import Axis, Counts, Grouping, all_components, list_used, prior_of, table
from mmreg.engine.dense import draw_dense, lane_buffer, prefetch_row, set_lane, single
from mmreg.engine.estimate import Estimate
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.samplers import draw_weighted
from mmreg.engine.sparse import draw_sparse, prefetch_extent, prefetch_list, sparse_rows
from mmreg.engine.streams import uniform
from mmreg.engine.terms import Batches, Clamp, Draw, Goal, Guide, Move, Posterior, Term
from mmreg.engine.translate import allocating
from mmreg.engine.vectors import rarely
from mmreg.errors import InputError, MmregWarning, PluginError, describe_failure
from mmreg.estimator.data import Data, across_axes, within_axis
from mmreg.estimator.model import Model, Trials
from mmreg.estimator.plugin import Regularizer, Rows
from mmreg.estimator.registry import hookimpl
from mmreg.evaluation.inner_splits import inner_splits
from mmreg.evaluation.splits import distinct_documents, document_folds, would_dominate
from mmreg.graphs.model import GraphModel
from mmreg.plugins.check import check_plugin
from mmreg.settings import is_auto, require_choice, require_positive, require_switch, require_whole
from mmreg.structure import clustering, communities, search
from mmreg.structure.choice import Choice
from mmreg.structure.layout import EARLIER, GRAPH, KEEPS_WORDS, POSITIONS, VECTORS
from mmreg.terms.dirichlet import emission_term, mixture_term, require_prior
from mmreg.terms.lda import kernel_for, token_posterior
from mmreg.terms.token_draw import token_draw, token_guides
from mmreg.topics.coding import Coding
from mmreg.topics.inference import NewDocuments
from mmreg.topics.model import TopicModel
from mmreg.topics.supervised.classes import (
    class_columns,
    class_sizes,
    fit_softmax,
    lone_class_warning,
    number_classes,
    one_hot,
)
from mmreg.topics.supervised.explanation import LinearInTopics
from mmreg.topics.supervised.model import Supervised, standardize, weighted_sums

__all__ = [
    "EARLIER",
    "GRAPH",
    "KEEPS_WORDS",
    "POSITIONS",
    "VECTORS",
    "Axis",
    "Batches",
    "Choice",
    "Clamp",
    "Coding",
    "Column",
    "CorpusFile",
    "Counts",
    "Data",
    "Design",
    "Draw",
    "Estimate",
    "Formula",
    "Goal",
    "Graph",
    "GraphModel",
    "Grouping",
    "Guide",
    "InputError",
    "LinearInTopics",
    "Links",
    "Lists",
    "MmregWarning",
    "Model",
    "Move",
    "NewDocuments",
    "PluginError",
    "Posterior",
    "Regularizer",
    "Rows",
    "Supervised",
    "Table",
    "Term",
    "TopicModel",
    "Trials",
    "Vectors",
    "across_axes",
    "all_components",
    "allocating",
    "check_plugin",
    "class_columns",
    "class_sizes",
    "clustering",
    "communities",
    "compile_kernel",
    "describe_failure",
    "distinct_documents",
    "document_folds",
    "draw_dense",
    "draw_sparse",
    "draw_weighted",
    "emission_term",
    "encode",
    "fit_softmax",
    "hookimpl",
    "inner_splits",
    "inverse_frequencies",
    "is_auto",
    "kernel_for",
    "lane_buffer",
    "list_used",
    "lone_class_warning",
    "mixture_term",
    "name_of",
    "number_classes",
    "one_hot",
    "open_encoder",
    "pin_encoder",
    "prefetch_extent",
    "prefetch_list",
    "prefetch_row",
    "prior_of",
    "rarely",
    "require_choice",
    "require_positive",
    "require_prior",
    "require_switch",
    "require_whole",
    "respell",
    "search",
    "set_lane",
    "single",
    "sparse_rows",
    "standardize",
    "suitable_encoder",
    "table",
    "tf_idf",
    "token_draw",
    "token_guides",
    "token_posterior",
    "uniform",
    "unify",
    "weighted_sums",
    "within_axis",
    "would_dominate",
]
