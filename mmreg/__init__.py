"""Regularized mixed-membership models on one compiled Gibbs engine."""

from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError, MmregWarning, PluginError
from mmreg.models import LDA, MMSB, SLDA, SparseMMSB, WordsAndTopics
from mmreg.models.storage import load
from mmreg.plugins import Regularizer, hookimpl
from mmreg.regularizers import Aggregate, Balance, DocEntropy, NodeEntropy, Seeds, Sum, WordEntropy

__all__ = [
    "LDA",
    "MMSB",
    "SLDA",
    "Aggregate",
    "Balance",
    "DocEntropy",
    "InputError",
    "MmregWarning",
    "NodeEntropy",
    "PluginError",
    "Regularizer",
    "Seeds",
    "SparseMMSB",
    "Sum",
    "Tokenizer",
    "WordEntropy",
    "WordsAndTopics",
    "hookimpl",
    "load",
]
