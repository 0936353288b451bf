from dataclasses import asdict

import numpy as np
import pytest
from sklearn.base import clone

from mmreg.data.demo import generate_reviews


@pytest.fixture(scope="package")
def client():
    distributed = pytest.importorskip("distributed")
    from mmreg.cluster.workers import local_cluster

    with local_cluster(3) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="session")
def reviews():
    frame = generate_reviews(240)[["text", "label"]].astype({"text": object, "label": float})
    frame.loc[[3, 100, 239], "text"] = ["", None, ""]
    frame.loc[[7, 150], "label"] = np.nan
    frame.loc[200:210, "text"] = frame.loc[10:20, "text"].to_numpy()  # repeats, which are held out together
    return frame


@pytest.fixture(scope="session")
def folder(reviews, tmp_path_factory):
    """Files of unequal sizes, one empty, whose names sort wrongly as text."""
    folder = tmp_path_factory.mktemp("corpus")
    for number, rows in {1: slice(0, 30), 2: slice(30, 30), 9: slice(30, 170), 10: slice(170, None)}.items():
        reviews.iloc[rows].to_parquet(folder / f"part.{number}.parquet", row_group_size=50)
    (folder / "_SUCCESS").touch()
    return folder


@pytest.fixture(scope="package")
def fit_both(client):
    """Fits on threads, which also compiles once for all workers, then on the cluster, and allows no difference."""

    def fit(model, X, y=None, *, corpus=None, cluster=client, **controls):
        threaded = clone(model).set_params(n_jobs=2, block_moves=False).fit(X, y)
        model.fit(*((X, y) if corpus is None else (corpus,)), cluster=cluster, **controls)
        np.testing.assert_equal([asdict(c) for c in model.chains_], [asdict(c) for c in threaded.chains_])
        return model, threaded

    return fit
