"""The built-in regularizers."""

from mmreg.plugins import hookimpl
from mmreg.regularizers.aggregate import Aggregate
from mmreg.regularizers.entropy import Balance, DocEntropy, NodeEntropy, WordEntropy
from mmreg.regularizers.labels import Labels
from mmreg.regularizers.neighbors import Neighbors
from mmreg.regularizers.seeds import Seeds
from mmreg.regularizers.sums import Sum

__all__ = ["Aggregate", "Balance", "DocEntropy", "Labels", "Neighbors", "NodeEntropy", "Seeds", "Sum", "WordEntropy"]


@hookimpl
def mmreg_regularizers() -> list[type]:
    return [WordEntropy, DocEntropy, NodeEntropy, Balance, Neighbors, Labels, Seeds, Aggregate]
