"""Ordinary values that Hydra's grammar would mangle."""

import shlex
from pathlib import Path

import pytest
import yaml

from mmreg import load
from mmreg.app.config import settle
from mmreg.estimator.registry import Registry

NAMES = ["2024.10", "007", "1e3", "1_000", "true", "Why, then?", "größe (cm)", "a=b", "it's"]


def config():
    return yaml.safe_load(Path("out/config.yaml").read_text("utf-8"))


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_as_it_was_typed(mmreg, name):
    keys = ["data.text", "data.by", "data.path", "data.embeddings", "tracking.run_name", "regularizer.labels.column"]
    shown = yaml.safe_load(
        mmreg(shlex.join(["--cfg", "job", "regularizer=labels", *(f"{k}={name}" for k in keys)])).out
    )
    found = [*(shown["data"][key[5:]] for key in keys[:4]), shown["tracking"]["run_name"]]
    assert {*found, shown["regularizer"]["labels"]["column"]} == {name}


def test_a_list_keeps_its_names(fit, reviews):
    reviews.assign(**{"2024.10": "a", "größe": "b", "x, y": "c"}).to_csv("reviews.csv", index=False)
    run = fit("""'data.keep=[2024.10, größe,"x, y",product]'""")
    assert run.table("documents").columns[1:5].tolist() == ["2024.10", "größe", "x, y", "product"]


@pytest.mark.parametrize(("path", "mode"), [("${HOME}.csv", ""), ("a,b.csv", "-m"), ("${.csv", "-m")])
def test_a_file_is_found_whatever_its_name(mmreg, path, mode):
    Path("reviews.csv").rename(path)
    assert f"{path}: 200 documents" in mmreg(f"{mode} model.n_sweeps=2 evaluation.folds=0 'data.path={path}'").out


def test_interpolation_still_works_and_says_how_to_turn_it_off(fit):
    assert "mmreg lda-4" in fit("'tracking.run_name=${model.name}-${model.n_components}' tracking.enabled=false").out
    for name in ("${cost}", "${"):
        assert r"write \${" in fit(f"'tracking.run_name={name}' tracking.enabled=false", status=1).err
    assert "mmreg ${cost}" in fit(r"'tracking.run_name=\${cost}' tracking.enabled=false").out


def test_keys_and_names_may_have_accents_and_signs(fit, mmreg):
    fit("""regularizer=seeds 'regularizer.seeds.components={énergie: [battery], "a: b":[delivery,007]}'""")
    assert config()["regularizer"]["seeds"]["components"] == {"énergie": ["battery"], "a: b": ["delivery", "007"]}
    mmreg("task=rename load=out 'names={énergie: cost ${x}, 2: 2024.10, 3: no}'", None)
    assert load("out/model.npz").topic_names_ == ["cost ${x}", "a: b", "2024.10", "no"]


def test_a_number_under_an_accented_key_stays_a_number(mmreg):
    shown = yaml.safe_load(mmreg("--cfg job regularizer=aggregate 'regularizer.aggregate.target={é: 50}'").out)
    assert settle(shown, Registry.installed())["regularizer"]["aggregate"]["target"] == {"é": 50}


def test_chdir_works_in_the_run_s_folder_and_finds_inputs_from_both(fit, mmreg):
    Path("seeds.yaml").write_text("power: [battery]\n")
    Path("noting_split.py").write_text("def words(text):\n    open('note', 'w').close()\n    return text.split()\n")
    Path("text").touch()
    own = "tokenizer.split=noting_split.words regularizer=seeds regularizer.seeds.components=seeds.yaml data.text=text"
    assert "power" in set(fit(f"hydra.job.chdir=true evaluation.folds=0 {own}").table("topics")["name"])
    assert [str(path) for path in Path().rglob("note")] == [str(Path("out/note"))]
    line = "hydra.job.chdir=true task=predict load=out data.path=../reviews.csv functions=[noting_split.words]"
    assert len(mmreg(line, "new").table("predictions")) == 200


def test_a_setting_of_another_task_is_not_silently_ignored(fit, mmreg):
    assert "batch_size does nothing in task=fit" in fit("batch_size=5").out
    assert "cluster does nothing" in mmreg("task=predict load=out data.path=reviews.csv cluster=local", "new").out
