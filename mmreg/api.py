"""The names that `mmreg` exports. Importing them takes seconds, so that waits until one is asked for."""

from mmreg.data.inputs import Documents
from mmreg.data.passages import cut_into_passages
from mmreg.data.tokenizer import Tokenizer
from mmreg.errors import InputError, MmregWarning, PluginError
from mmreg.estimator.storage import load
from mmreg.models import DMR, LDA, MMSB, SLDA, SparseMMSB, WordsAndTopics
from mmreg.plugins import Regularizer, hookimpl
from mmreg.regularizers import Aggregate, Balance, DocEntropy, Labels, Neighbors, NodeEntropy, Seeds, Sum, WordEntropy

__all__ = [
    "DMR",
    "LDA",
    "MMSB",
    "SLDA",
    "Aggregate",
    "Balance",
    "DocEntropy",
    "Documents",
    "InputError",
    "Labels",
    "MmregWarning",
    "Neighbors",
    "NodeEntropy",
    "PluginError",
    "Regularizer",
    "Seeds",
    "SparseMMSB",
    "Sum",
    "Tokenizer",
    "WordEntropy",
    "WordsAndTopics",
    "cut_into_passages",
    "hookimpl",
    "load",
]
