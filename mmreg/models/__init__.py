"""The built-in models. The parts that they are made of can be imported from here too."""

from mmreg.models.dmr import DMR
from mmreg.models.lda import LDA
from mmreg.models.mmsb import MMSB
from mmreg.models.slda import SLDA
from mmreg.models.sparse_mmsb import SparseMMSB
from mmreg.models.words_and_topics import WordsAndTopics
from mmreg.plugins import (
    Data,
    GraphModel,
    Model,
    TopicModel,
    emission_term,
    hookimpl,
    mixture_term,
    token_draw,
    token_guides,
)  # fmt: skip

__all__ = ["DMR", "LDA", "MMSB", "SLDA", "SparseMMSB", "WordsAndTopics"]
__all__ += ["Data", "GraphModel", "Model", "TopicModel", "emission_term", "mixture_term", "token_draw", "token_guides"]


@hookimpl
def mmreg_models() -> list[type]:
    return [LDA, SLDA, DMR, WordsAndTopics, MMSB, SparseMMSB]
