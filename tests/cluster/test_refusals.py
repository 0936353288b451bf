import importlib
import os
import socket

import numpy as np
import pandas as pd
import psutil
import pytest

import mmreg
from cluster.plugins import EvenUse, gini
from mmreg.cluster import Cluster, ParquetCorpus

X = np.random.default_rng(0).poisson(1, (30, 20))


@pytest.mark.parametrize(
    ("regularizer", "reason"),
    [
        (mmreg.Balance(), "balance isn't local to doc or word"),
        (EvenUse(flaw="per site"), "even_use keeps an array with an entry for each site"),
        (EvenUse(flaw="reads sites"), "even_use goes through the sites"),
    ],
)
def test_a_term_that_fits_no_grid(client, regularizer, reason):
    with pytest.raises(mmreg.InputError, match=f"can't run on a cluster, since {reason}"):
        mmreg.LDA(3, regularizers=[regularizer]).fit(X, cluster=client)


def test_a_nan_on_a_worker_names_its_term(client):
    regularizers = [mmreg.Aggregate(gini, over="word"), EvenUse(flaw="nan")]
    model = mmreg.LDA(3, regularizers=regularizers, kernel="sparse", burn_in=0, block_moves=False)
    with pytest.raises(mmreg.PluginError, match="even_use gave a log-weight that is NaN"):
        model.fit(X, cluster=client)


def test_a_plugin_that_the_workers_lack(client, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def first(counts):\n    return counts[0]\n")
    monkeypatch.syspath_prepend(tmp_path)
    regularizer = mmreg.Aggregate(importlib.import_module("only_here").first)
    with pytest.raises(mmreg.PluginError, match=r"only_here.*Install each plugin on every worker"):
        mmreg.LDA(3, regularizers=[regularizer]).fit(X, cluster=client)


def test_groupings_and_graphs(client):
    with pytest.raises(mmreg.InputError, match="grouping cuts across"):
        mmreg.LDA(3).fit(X, groupings={"year": np.arange(30) % 2}, cluster=client)
    with pytest.raises(mmreg.InputError, match="sparse_mmsb has no grid of documents"):
        mmreg.SparseMMSB(2).fit(np.ones((4, 4)), cluster=client)


def test_bad_clusters(client):
    for cluster, message in (("slurm", 'must be "local"'), (Cluster(checkpoint_every=0), "checkpoint_every")):
        with pytest.raises(mmreg.InputError, match=message):
            mmreg.LDA(3).fit(X, cluster=cluster)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(mmreg.InputError, match="No Dask scheduler answers"):
            mmreg.LDA(3).fit(X, cluster=Cluster(f"tcp://127.0.0.1:{ours.getsockname()[1]}", patience=1))


def test_bad_corpora(client, folder, tmp_path):
    (tmp_path / "none").mkdir()
    (tmp_path / "torn.parquet").write_bytes(b"PAR1")
    pd.DataFrame({"text": [["good"], ["bad", None]]}).to_parquet(tmp_path / "hole.parquet")
    for corpus, message in (
        (ParquetCorpus(folder, text="body"), "no column 'body'. Set text to one of: text, label"),
        (ParquetCorpus(folder, text="label"), "must hold texts or token lists, not double"),
        (ParquetCorpus(folder, target="stars"), "no column 'stars'. Set target"),
        (ParquetCorpus("s3://bucket/corpus"), "must be a local file"),
        (ParquetCorpus(tmp_path / "none"), "holds no Parquet file"),
        (ParquetCorpus(tmp_path / "torn.parquet"), r"Can't read .*torn\.parquet as Parquet"),
        (ParquetCorpus(tmp_path / "hole.parquet", target=None), "hole.parquet, row group 0: Document 1"),
    ):
        with pytest.raises(mmreg.InputError, match=message):
            mmreg.SLDA(3).fit(corpus, cluster=client)
    with pytest.raises(mmreg.InputError, match="needs a cluster"):
        mmreg.LDA(3).fit(ParquetCorpus(folder))


def test_a_local_cluster_listens_on_loopback_only(client):
    workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
    sockets = [each for process in (psutil.Process(), *workers) for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
