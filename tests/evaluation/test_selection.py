import numpy as np
import pandas as pd
import pytest

from mmreg.errors import InputError
from mmreg.evaluation.selection import recommend_n_components


@pytest.fixture
def sweep():
    return pd.DataFrame(
        {
            "n_components": [40, 20, 10, 5],
            "perplexity": [499, 500, 503, 600],
            "stability": [0.4, 0.6, 0.975, 0.98],
            "npmi": [-0.01, -0.02, -0.05, np.nan],
            "mse": np.nan,
        }
    )


def test_each_criterion_picks_and_perplexity_decides(sweep):
    n_components, picks, rule = recommend_n_components(sweep)
    assert (n_components, picks) == (10, {"perplexity": 10, "stability": 10, "npmi": 40})
    assert rule == "10 is the smallest number of topics whose held-out perplexity is within 1% of the best."


def test_mse_decides_unless_it_is_outvoted(sweep):
    sweep["mse"] = [1.2, 1.0, 1.03, 1.04]
    assert recommend_n_components(sweep).n_components == 20
    outvoted = recommend_n_components(sweep.assign(mse_se=0.05))
    assert (outvoted.n_components, outvoted.picks["mse"]) == (10, 5)
    assert "By held-out MSE it would be 5, but every criterion has a vote" in outvoted.rule
    alone = recommend_n_components(sweep.assign(mse_se=0.05)[["n_components", "mse", "mse_se"]])
    assert "MSE is within one standard error" in alone.rule


def test_a_pick_at_the_end_of_the_sweep_says_so(sweep):
    assert "largest tried" in recommend_n_components(sweep.set_index("n_components")[["npmi"]]).rule


def test_bad_tables(sweep):
    with pytest.raises(InputError, match="no scores"):
        recommend_n_components(sweep[["n_components", "mse"]])
    with pytest.raises(InputError, match="one row for each"):
        recommend_n_components(pd.concat([sweep, sweep]))


def test_a_size_that_loses_every_fold_is_not_picked():
    by_fold = np.array([[300], [500], [400]]) + np.array([[4, 0, 0.5], [3, 0.5, 0], [3.5, 0, 0.2]])
    folds = pd.DataFrame(by_fold, columns=pd.Index([2, 4, 8], name="n_components")).rename_axis("fold")
    table = pd.DataFrame({"perplexity": folds.mean(), "perplexity_se": folds.sem()})
    assert recommend_n_components(table).n_components == 2
    assert recommend_n_components(table, folds.stack().rename("perplexity").reset_index()).n_components == 4


def test_coherence_has_a_vote_beside_one_other_criterion():
    table = pd.DataFrame({"n_components": [2, 4, 8, 16], "perplexity": [140, 110, 102, 100]})
    assert recommend_n_components(table.assign(npmi=[0.1, 0.2, 0.19, 0.0])).n_components == 8
    assert recommend_n_components(table.assign(npmi=[0.1, 0.2, 0.01, 0.0])).n_components == 4


@pytest.mark.parametrize(("perplexity", "error"), [([100, 102, 110], np.nan), ([104, 102, 100], 5)])
def test_no_vote_adds_topics_that_held_out_data_does_not_support(perplexity, error):
    scores = {"perplexity": perplexity, "perplexity_se": error, "npmi": [0, 0.1, 0.2], "stability": 0.5}
    n_components, picks, rule = recommend_n_components(pd.DataFrame({"n_components": [2, 4, 8], **scores}))
    assert (n_components, picks["npmi"]) == (2, 8)
    assert rule.startswith("2 is enough")
