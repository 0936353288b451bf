from dataclasses import asdict

import numpy as np

import mmreg


def test_an_update_on_a_cluster_is_the_same_as_on_threads(client, reviews):
    earlier = mmreg.LDA(4, n_sweeps=12, partitions=3).fit(reviews["text"][:120])
    here, there = (earlier.update(reviews["text"][120:], n_new_components=1, cluster=place) for place in (None, client))
    np.testing.assert_equal(asdict(there.best_chain_), asdict(here.best_chain_))
