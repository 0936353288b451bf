import numpy as np
import pytest
from scipy import linalg, sparse

from mmreg.structure import sparse_algebra


@pytest.fixture(autouse=True)
def all_is_large(monkeypatch):
    monkeypatch.setattr(sparse_algebra, "LARGE", 0)


def test_the_compiled_product_is_scipys():
    matrix = sparse.random_array((50, 40), density=0.05, format="csr", dtype=np.float32, rng=0)
    dense = np.random.default_rng(0).random((40, 21), np.float32)
    np.testing.assert_allclose(sparse_algebra.product(matrix, dense), matrix.toarray() @ dense, rtol=1e-5)


@pytest.mark.parametrize("n_words", [12, 200])
def test_the_axes_that_stand_out_are_those_of_an_exact_decomposition(n_words):
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(n_words, 0.1), 5)
    rows = random.multinomial(40, topics[random.integers(5, size=600)]).astype(np.float32)
    mean, axes = sparse_algebra.principal_axes(sparse.csr_array(rows), 8, seed=0)
    exact = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False).Vh[:4].T
    np.testing.assert_allclose(mean, rows.mean(axis=0), atol=1e-3)
    assert linalg.subspace_angles(axes[:, :4], exact).max() < 0.01
