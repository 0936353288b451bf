import numpy as np
import pandas as pd
import pytest
from models.test_editing import THEMES, texts_on

import mmreg


@pytest.mark.filterwarnings("error::mmreg.MmregWarning")
def test_dmr_is_merged_split_and_updated(tmp_path):
    texts, labels = texts_on(THEMES[:3])
    frame = pd.DataFrame({"pets": labels != "ship"})
    dmr = mmreg.DMR(3, formula="pets", n_sweeps=60, regularizers=[mmreg.Seeds({t: [f"{t}*"] for t in THEMES[:3]})])
    merged = dmr.fit(texts, covariates=frame).merge_topics([0, 1])
    np.testing.assert_allclose(merged.doc_topics_[:, 0], dmr.doc_topics_[:, :2].sum(axis=1), atol=1e-6)
    blank = {"X": ["", ""], "covariates": frame.iloc[[0, -1]]}
    np.testing.assert_allclose(merged.transform(**blank)[:, 0], dmr.transform(**blank)[:, :2].sum(axis=1), atol=0.01)
    assert merged.estimate_effects("pets", frame).query("term != 'Intercept'")["differs"].all()
    split = merged.split_topic(0, texts, covariates=frame)
    assert len({*split.doc_topics_[::40].argmax(axis=1)}) == 3

    new, labels = texts_on(THEMES[:4], seed=1)
    frame = pd.DataFrame({"pets": np.isin(labels, THEMES[:2])})
    dmr.update(new, covariates=frame, n_new_components=1).save(tmp_path / "later.npz")
    later = mmreg.load(tmp_path / "later.npz")
    assert later.transform(new[::40], covariates=frame[::40]).argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert np.sign(later.coef_.iloc[1]).tolist() == [1, 1, -1, -1]


def test_an_update_with_few_documents_keeps_what_dmr_knew_of_the_covariates():
    texts, labels = texts_on(THEMES[:3])
    frame = pd.DataFrame({"theme": labels})
    dmr = mmreg.DMR(3, formula="theme", n_sweeps=30).fit(texts, covariates=frame)
    later = dmr.update(texts[:5], covariates=frame[:5], n_new_components=1)
    pd.testing.assert_frame_equal(later.coef_.iloc[:, :3], dmr.coef_)
    assert not later.coef_.iloc[1:, 3].any()
    merged = dmr.merge_topics([0, 1], texts)
    assert "cross-fitted" in merged.estimate_effects("theme", frame, cross_fit=2)["method"][0]
