import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from mmreg.data.tfidf import inverse_frequencies, tf_idf

COUNTS = sparse.csr_array(np.random.default_rng(0).poisson(0.4, (40, 8)))


@pytest.mark.parametrize(("settings", "sublinear"), [({}, True), ({"damping": None}, False)])
def test_it_is_scikit_learn_s(settings, sublinear):
    expected = TfidfTransformer(sublinear_tf=sublinear).fit(COUNTS[:30].astype(float)).transform(COUNTS.astype(float))
    found = tf_idf(COUNTS, inverse_frequencies(COUNTS[:30]), **settings)
    np.testing.assert_array_equal(found.toarray(), expected.toarray())


def test_fractions_keep_a_positive_weight_under_log1p():
    fractions = sparse.csr_array(np.expm1([[0.03, 0.02]]))
    found = tf_idf(fractions, np.array([1.0, 2.0]), damping=np.log1p, dtype=np.float32)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found.toarray(), [[0.6, 0.8]], rtol=1e-6)


def test_no_documents_give_no_rows():
    assert tf_idf(COUNTS[:0], np.ones(8)).shape == (0, 8)
