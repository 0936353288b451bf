"""The built-in models, and the parts that another model can be made of."""

from mmreg.models.base import Model
from mmreg.models.data import Data
from mmreg.models.dirichlet import emission_term, mixture_term
from mmreg.models.graphs.graph_model import GraphModel
from mmreg.models.graphs.mmsb import MMSB
from mmreg.models.graphs.sparse_mmsb import SparseMMSB
from mmreg.models.lda import LDA
from mmreg.models.slda import SLDA
from mmreg.models.token_draw import token_draw
from mmreg.models.token_guides import token_guides
from mmreg.models.topic_model import TopicModel
from mmreg.models.words_and_topics import WordsAndTopics
from mmreg.plugins import hookimpl

__all__ = [
    "LDA",
    "MMSB",
    "SLDA",
    "Data",
    "GraphModel",
    "Model",
    "SparseMMSB",
    "TopicModel",
    "WordsAndTopics",
    "emission_term",
    "mixture_term",
    "token_draw",
    "token_guides",
]


@hookimpl
def mmreg_models() -> list[type]:
    return [LDA, SLDA, WordsAndTopics, MMSB, SparseMMSB]
