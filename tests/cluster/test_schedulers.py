"""Clusters that manage themselves by the tasks they see."""

import time

import numpy as np
import pytest

import mmreg

distributed = pytest.importorskip("distributed")
X = np.random.default_rng(0).poisson(1, (30, 20))
pytestmark = pytest.mark.filterwarnings("error::mmreg.MmregWarning")


def test_an_adaptive_cluster_starts_a_worker_and_keeps_it_past_the_idle_timeout():
    from mmreg.cluster.workers import local_cluster

    model = mmreg.LDA(5, n_sweeps=6, partitions=2)
    expected = model.fit(X).components_
    with local_cluster(0) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=1)

        def dawdle(progress):
            if progress.sweep == 2:
                cluster.scheduler.idle_timeout = 0.5
                time.sleep(3)
                cluster.scheduler.idle_timeout = None

        np.testing.assert_array_equal(model.fit(X, cluster=client, callback=dawdle).components_, expected)
        for _ in range(200):
            if not client.nthreads():
                break
            time.sleep(0.1)
        assert not client.nthreads()
