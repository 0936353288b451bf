import argparse
import os
import re
import sys
from dataclasses import fields
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

import pytest
import yaml

from mmreg import SLDA, DocEntropy, Tokenizer
from mmreg.app.cli import main
from mmreg.app.wheel import CONF

PLUGIN = '''
import mmreg

class Gentle(mmreg.WordEntropy):
    """Nudges words, for $5 [/bold].

    Not for the help.
    """
    patience: int = 3
    shape: object = len

@mmreg.hookimpl
def mmreg_regularizers():
    return [Gentle]
'''


@pytest.fixture
def plugins(monkeypatch):
    Path("gentle_plugin.py").write_text(PLUGIN)
    Path("broken_plugin.py").write_text("1 / 0")
    monkeypatch.syspath_prepend(Path.cwd())
    added = [EntryPoint(name, f"{name}_plugin", "mmreg") for name in ("gentle", "broken")]
    monkeypatch.setattr("mmreg.estimator.registry.entry_points", lambda group: [*entry_points(group=group), *added])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("model=sdla", ["Did you mean slda?", "sparse_mmsb"]),
        ("regularizer=[word,dok]", ["'dok'", "balance"]),
        ("model.n_component=3", ["Did you mean n_components?", "n_sweeps"]),
        ("model.n_components=many", ["n_components", "many"]),
        ("model.n_components=0", ["n_components", "from 1"]),
        ("data.path=reviews.csv regularizer=word regularizer.word.variance=0", ["variance", "above 0"]),
        ("regularizer.word.variance=1", ["regularizer=word", "++"]),
        ("data.path=reviews.csv regularizer=node", ["'node' axis", "product"]),
        ("regularizer=aggregate", ["regularizer.aggregate.statistic"]),
        ("regularizer=[word", ["name=[a,b]"]),
        ("data.path=données(2).csv", ["no file", "données(2).csv"]),
        ("data.path=reviews.csv data.text=body", ["'body'", "'product'"]),
        ("data.path=reviews.csv data.target=text model=slda", ["different values", "free text"]),
        ("data.path=reviews.csv data.text=label", ["No words are left", "stop_words"]),
        ("data.path=reviews.csv evaluation.folds=500", ["500 folds", "fewer"]),
        ("data.text=body", ["data.path isn't set"]),
        ("data.labels=labels.tsv", ["data.labels", "graphs"]),
        ("model=mmsb data.by=product", ["data.by", "documents"]),
        ("data.path=reviews.csv data.by=produce", ["'produce'", "'product'"]),
        ("data.where='label > 9'", ["None of the 2,000 rows"]),
        ("+data.txet=body", ["data.txet"]),
        ("task=guess", ["predict", "resume"]),
        ("load=model.npz", ["task"]),
        ("task=predict data.path=reviews.csv load=reviews.csv", ["isn't an mmreg model"]),
    ],
)
def test_bad_input_gets_one_line_with_the_cause(mmreg, line, words):
    failed = mmreg(line, status=1)
    [message] = failed.err.splitlines()
    assert [word for word in words if word not in message] == []
    assert not failed.folder.exists()


def test_a_multirun_goes_on_after_a_bad_job(mmreg):
    sweep = mmreg("-m data.path=reviews.csv model.n_sweeps=5 model.n_components=0,3", "sweep", status=1)
    assert "n_components" in sweep.err
    assert len(yaml.safe_load(Path("sweep/1/metrics.json").read_text())) > 3


def test_a_setting_does_not_turn_its_regularizer_on(fit):
    baseline = fit("++regularizer.word.variance=0.2")
    assert yaml.safe_load(Path("out/config.yaml").read_text())["regularizer"] == {}
    assert baseline.out.count("regularizer.word has settings but isn't selected") == 1


def test_the_schemas_have_the_classes_own_defaults(mmreg):
    config = yaml.safe_load(mmreg("--cfg job model=slda regularizer=doc").out)
    for shown, cls in (
        (config["model"], SLDA),
        (config["regularizer"]["doc"], DocEntropy),
        (config["tokenizer"], Tokenizer),
    ):
        defaults = {f.name: list(f.default) if f.default == () else f.default for f in fields(cls)}
        defaults = {name: value for name, value in defaults.items() if name not in ("regularizers", "tokenizer")}
        assert {name: value for name, value in shown.items() if name != "name"} == defaults


def test_help_lists_plugins_whole_and_broken(plugins, capsys):
    assert main(["regularizer=gentle", "--help"]) == 0
    shown = capsys.readouterr().out
    for expected in (
        "Nudges words, for $5 [/bold]. (from gentle_plugin)",
        "ZeroDivisionError",
        "patience: 3",
        "-m model",
    ):
        assert expected in shown
    assert "Not for the help" not in shown


def test_a_plugin_takes_typed_overrides_beside_a_broken_one(plugins, fit):
    assert fit("regularizer=gentle regularizer.gentle.variance=1").metrics["gentle_variance"] == 1
    assert "Integer" in fit("regularizer=gentle regularizer.gentle.patience=lots", status=1).err
    assert "ZeroDivisionError" in fit("regularizer=broken", status=1).err


def test_the_example_configs_run(mmreg):
    run = mmreg("data=complaints regularizer=review_seeds model.n_components=6 model.n_sweeps=30")
    assert "made up by a program" in run.out
    assert {"delivery", "battery"} < set(run.table("topics")["name"])
    assert set(run.table("documents")["target"]) == {1, 2}


def test_hydra_gets_past_argparse_s_check_of_help_and_the_process_is_left_as_it_was(mmreg, monkeypatch):
    """Python 3.14 checks each help text as its argument is added. Here every version does."""
    add_argument = argparse.ArgumentParser.add_argument

    def check_help(parser, action):
        if not isinstance(action.help, str | None):
            raise ValueError("badly formed help string")

    def add_and_check(parser, *names, **options):
        parser._check_help(add_argument(parser, *names, **options))

    monkeypatch.setattr(argparse.ArgumentParser, "_check_help", check_help, raising=False)
    monkeypatch.setattr(argparse.ArgumentParser, "add_argument", add_and_check)
    before = list(sys.argv), dict(os.environ)
    assert "n_components" in mmreg("-c job").out
    assert (sys.argv, dict(os.environ)) == before
    assert argparse.ArgumentParser._check_help is check_help


@pytest.mark.parametrize("flags", ["--config-path {}", "-cd {} -cn mine"])
def test_a_copy_of_the_first_release_s_main_config_finds_its_callback(mmreg, flags):
    present = "mmreg.app.studies.comparison.MultirunComparison"
    old = (CONF / "config.yaml").read_text().replace(present, "mmreg.app.sweeps.ledger.Ledger")
    folder = Path("own").absolute()
    folder.mkdir()
    (folder / "config.yaml").write_text(old)
    (folder / "mine.yaml").write_text(old)
    line = f"{flags.format(folder)} --cfg hydra -p hydra.callbacks model.n_sweeps=3"
    assert yaml.safe_load(mmreg(line).out) == {"ledger": {"_target_": present}}


def test_runs_that_start_in_the_same_second_get_folders_of_their_own(mmreg):
    folder = mmreg("--cfg hydra -p hydra.run.dir --resolve", None).out
    assert re.fullmatch(r"outputs/[\d-]+_[\d-]+_\d{6}", folder.strip())
