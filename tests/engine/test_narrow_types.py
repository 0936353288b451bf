from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

import mmreg
from mmreg.engine.kernels import compile_kernel
from mmreg.engine.runs import Runs, as_runs
from mmreg.estimator import data
from mmreg.topics import tokens

X = np.random.default_rng(0).poisson(0.4, (80, 50))
Y = X[:, :5].sum(axis=1)


def test_narrow_types_change_no_result_and_no_checkpoint(monkeypatch):
    model = mmreg.SLDA(40, regularizers=[mmreg.DocEntropy()], n_sweeps=12, block_moves=False, n_jobs=2)
    snapshots = []
    wide = clone(model).fit(X, Y, callback=lambda progress: snapshots.append(progress.snapshot()))
    monkeypatch.setattr(data, "_WORTH_NARROWING", 0)
    for resume in (None, snapshots[9]):
        np.testing.assert_equal(asdict(model.fit(X, Y, resume=resume).best_chain_), asdict(wide.best_chain_))


def look_up(groups, found):
    for site in range(len(groups)):
        found[site] = groups[site]


@pytest.mark.parametrize("longest", [2, 40, 200])
def test_runs_give_every_sites_group(longest):
    random = np.random.default_rng(longest)
    owners = random.integers(2**32, size=300)
    lengths = random.integers(longest, size=300)
    expected = np.repeat(owners, lengths)
    for runs in (Runs(owners, lengths), as_runs(expected)):
        found = np.zeros(len(expected), np.int64)
        compile_kernel(look_up, runs, found, allocates=False)()
        for groups in (found, np.asarray(runs), runs[np.arange(len(runs))]):
            np.testing.assert_array_equal(groups, expected)
        np.testing.assert_array_equal(runs[7:90], expected[7:90])


@pytest.mark.parametrize("n_partitions", [2, 7, 100])
def test_runs_go_into_the_same_grid_as_plain_groups(monkeypatch, n_partitions):
    counts = tokens.whole_counts(X * (Y > 1)[:, None])
    plain = data.across_axes(tokens.as_sites(counts, range(50)), "doc", "word", n_partitions)
    monkeypatch.setattr(tokens, "_WORTH_COMPILING", 0)
    monkeypatch.setattr("mmreg.engine.counts._WORTH_COMPILING", 0)
    narrow = data.across_axes(tokens.as_sites(counts, range(50), has_runs=True), "doc", "word", n_partitions, 2)
    assert isinstance(narrow.groupings["doc"].groups, Runs)
    assert narrow.grid == plain.grid
    assert narrow.digest() == plain.digest()


def test_replaced_tokens_are_counted_anew():
    whole = tokens.as_sites(sparse.csr_array([[1, 2], [0, 3]]), range(2))
    fewer = {axis: grouping._replace(groups=grouping.groups[1:-1]) for axis, grouping in whole.groupings.items()}
    assert replace(whole, groupings=fewer).word_counts().toarray().tolist() == [[0, 2], [0, 2]]


@pytest.mark.parametrize(
    ("says_so", "n_components", "longest", "expected"),
    [
        (True, 255, 2**15 - 1, "uint8 int16 uint16"),
        (True, 256, 2**15, "uint16 int32 uint16"),
        (False, 3, 9, "uint16 int32 uint32"),
    ],
)
def test_types_are_narrow_only_if_the_data_and_every_plugin_allow(
    monkeypatch, says_so, n_components, longest, expected
):
    class Spy(mmreg.LDA):
        def posterior(self, data, counts, random):
            raise LookupError(f"{counts.labels.dtype} {counts['doc'].counts.dtype} {counts['word'].groups.dtype}")

    monkeypatch.setattr(data, "_WORTH_NARROWING", 0)
    if says_so:
        Spy.takes_narrow_types = True
    with pytest.raises(LookupError, match=f"^{expected}$"):
        Spy(n_components).fit(np.array([[longest - 1, 1], [1, 2]]))
