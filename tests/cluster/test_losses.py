"""A worker dies, or the driver is stopped, and the result is that of a fit that was left alone."""

import os
import warnings

import numpy as np
import psutil
import pytest

import mmreg
from mmreg.cluster import Cluster, ParquetCorpus

pytest.importorskip("distributed")
from mmreg.cluster.shard import Shard
from mmreg.cluster.workers import Workers


def slda():
    regularizers = [mmreg.WordEntropy(), mmreg.DocEntropy()]
    return mmreg.SLDA(5, regularizers=regularizers, response_variance=1.0, n_sweeps=20, partitions=4, block_moves=False)


def test_a_worker_killed_in_mid_sweep_costs_the_sweeps_since_the_checkpoint(
    client, reviews, folder, fit_both, monkeypatch
):
    victim = psutil.Process(min(client.run(os.getpid).values()))
    rounds = []
    sweeps = []
    ask = Workers.all

    def ask_or_kill(crew, function, *arguments):
        if arguments[1:2] == (Shard.run_round,):
            rounds.append(arguments[2])
            if len(rounds) == 12 * 4 + 3:  # the third round of sweep 13
                victim.kill()
        return ask(crew, function, *arguments)

    monkeypatch.setattr(Workers, "all", ask_or_kill)
    with pytest.warns(mmreg.MmregWarning, match="A worker was lost"):
        fit_both(
            slda(),
            reviews["text"],
            reviews["label"],
            corpus=ParquetCorpus(folder),
            cluster=Cluster(client, checkpoint_every=5),
            callback=lambda progress: sweeps.append(progress.sweep),
        )
    assert sweeps == list(range(21))
    repeated = 2 * 4 + 3  # sweeps 11 and 12, and the rounds that were cut short
    for_effects = 10 * 4
    assert len(rounds) == 20 * 4 + repeated + for_effects
    client.wait_for_workers(3)


def test_a_snapshot_resumes_on_another_number_of_workers(client, reviews, fit_both):
    snapshots = {}
    X = reviews["text"]
    y = reviews["label"]
    slda().fit(X, y, cluster=client, callback=lambda progress: snapshots.update({progress.sweep: progress.snapshot()}))
    sweeps = []
    fit_both(slda(), X, y, cluster="local", resume=snapshots[15], callback=lambda p: sweeps.append(p.sweep))
    assert sweeps == [0, 16, 17, 18, 19, 20]
    with pytest.raises(mmreg.InputError, match="different data"):
        slda().set_params(partitions=3).fit(X, y, cluster=client, resume=snapshots[15])


def test_a_fit_leaves_nothing_on_the_workers(client):
    def stop(progress):
        if progress.sweep == 2:
            assert client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) > 0
            raise KeyboardInterrupt

    with warnings.catch_warnings(record=True, action="always") as notices, pytest.raises(KeyboardInterrupt):
        mmreg.LDA(2, partitions=2).fit(np.ones((4, 4)), cluster=client, callback=stop)
    assert any("Only 2 of 3 workers" in str(notice.message) for notice in notices)
    client.submit(int, pure=False).result()  # the scheduler hears a client's messages in order
    assert not client.run_on_scheduler(lambda dask_scheduler: [key for key in dask_scheduler.tasks if "mmreg" in key])
