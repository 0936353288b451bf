from functools import partial

import mmreg
from mmreg.topics import inference, tokens


def test_new_documents_are_sampled_on_every_allowed_core_unless_the_user_chose(fit, monkeypatch):
    teams = []
    team = inference.Team
    monkeypatch.setattr(inference, "Team", lambda size: teams.append(size) or team(size))
    monkeypatch.setattr(tokens, "batches", partial(tokens.batches, budget=500))
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    shared = fit("model=slda")
    assert set(teams) == {3}
    assert mmreg.load("out/model.npz").n_jobs == 1
    teams.clear()
    alone = fit("model=slda model.n_jobs=1", "alone")
    assert set(teams) == {1}
    assert shared.metrics == alone.metrics
    assert shared.cells("documents").equals(alone.cells("documents"))


def test_spare_cores_do_not_change_the_refits_behind_shares_by_group(fit, reviews, monkeypatch):
    reviews.assign(shop=["north", "south"] * 100).to_csv("reviews.csv", index=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    shared = fit("model=slda data.by=shop")
    alone = fit("model=slda data.by=shop model.n_jobs=1", "alone")
    assert shared.cells("shares").equals(alone.cells("shares"))
