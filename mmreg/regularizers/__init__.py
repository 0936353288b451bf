"""The built-in regularizers."""

from mmreg.plugins import hookimpl
from mmreg.regularizers.aggregate import Aggregate
from mmreg.regularizers.entropy import Balance, DocEntropy, NodeEntropy, WordEntropy
from mmreg.regularizers.seeds import Seeds
from mmreg.regularizers.sums import Sum

__all__ = ["Aggregate", "Balance", "DocEntropy", "NodeEntropy", "Seeds", "Sum", "WordEntropy"]


@hookimpl
def mmreg_regularizers() -> list[type]:
    return [WordEntropy, DocEntropy, NodeEntropy, Balance, Seeds, Aggregate]
