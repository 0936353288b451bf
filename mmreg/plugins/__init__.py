"""All that a plugin needs. The built-in models and regularizers use nothing else of the engine."""

from mmreg.engine.counts import Axis, Counts, Grouping, table
from mmreg.engine.dense import draw_dense, lane_buffer, prefetch_row, set_lane
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.samplers import draw_weighted
from mmreg.engine.sparse import draw_sparse, prefetch_list, sparse_rows
from mmreg.engine.streams import uniform
from mmreg.engine.terms import Clamp, Draw, Goal, Guide, Move, Posterior, Term
from mmreg.engine.translate import allocating
from mmreg.engine.vectors import rarely
from mmreg.plugins.base import Regularizer
from mmreg.plugins.check import check_plugin
from mmreg.plugins.hooks import hookimpl
from mmreg.plugins.registry import describe_failure

__all__ = [
    "Axis",
    "Clamp",
    "Counts",
    "Draw",
    "Goal",
    "Grouping",
    "Guide",
    "Move",
    "Posterior",
    "Regularizer",
    "Term",
    "allocating",
    "check_plugin",
    "compile_kernel",
    "describe_failure",
    "draw_dense",
    "draw_sparse",
    "draw_weighted",
    "hookimpl",
    "lane_buffer",
    "prefetch_list",
    "prefetch_row",
    "rarely",
    "set_lane",
    "sparse_rows",
    "table",
    "uniform",
]
