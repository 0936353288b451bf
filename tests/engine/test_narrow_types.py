from dataclasses import asdict

import numpy as np
import pytest
from sklearn.base import clone

import mmreg
from mmreg.estimator import data

X = np.random.default_rng(0).poisson(0.4, (80, 50))
Y = X[:, :5].sum(axis=1)


def test_narrow_types_change_no_result_and_no_checkpoint(monkeypatch):
    model = mmreg.SLDA(40, regularizers=[mmreg.DocEntropy()], n_sweeps=12, block_moves=False, n_jobs=2)
    snapshots = []
    wide = clone(model).fit(X, Y, callback=lambda progress: snapshots.append(progress.snapshot()))
    monkeypatch.setattr(data, "_WORTH_NARROWING", 0)
    for resume in (None, snapshots[9]):
        np.testing.assert_equal(asdict(model.fit(X, Y, resume=resume).best_chain_), asdict(wide.best_chain_))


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
