"""One fit across the workers of a Dask cluster, with the result that threads would give. See docs/cluster.md."""

from mmreg.cluster.options import Cluster
from mmreg.cluster.parquet import ParquetCorpus

__all__ = ["Cluster", "ParquetCorpus"]
