"""One fit across a Dask cluster's workers, with the result that threads would give. See docs/how-to/cluster.md."""

from importlib.util import find_spec
from typing import Any

from mmreg.cluster.options import Cluster
from mmreg.cluster.parquet import ParquetCorpus
from mmreg.errors import InputError
from mmreg.estimator.chains import Runner

__all__ = ["Cluster", "ParquetCorpus"]


def runner_for(cluster: Any) -> Runner:
    """The entry point that `fit(cluster=...)` finds. Dask is optional, so it is imported only here."""
    if find_spec("distributed") is None:
        raise InputError("cluster needs Dask. Install mmreg with its extra: mmreg[dask].")
    from mmreg.cluster.runner import ClusterRunner

    return ClusterRunner(cluster if isinstance(cluster, Cluster) else Cluster(cluster))
