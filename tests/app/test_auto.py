"""model.n_components=auto on the command line."""

from mmreg import load


def test_the_choice_is_shown_saved_and_kept_by_an_update(fit, mmreg):
    run = fit("model.n_components=auto")
    model = load("out/model.npz")
    assert str(model.choice_)[:20] in run.out
    assert run.metrics["n_components"] == len(run.table("topics")) == model.n_components_
    assert run.table("sizes").query("chosen")["n_components"].tolist() == [model.n_components_]
    updated = mmreg("task=update load=out data.path=reviews.csv n_new_components=1", "later")
    assert len(updated.table("topics")) == model.n_components_ + 1


def test_folds_are_scored_though_each_has_its_own_size(fit):
    run = fit("model.n_components=auto evaluation.folds=2")
    assert run.metrics["perplexity"] > 1
    assert run.metrics["n_components"] == len(run.table("topics"))
