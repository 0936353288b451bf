from importlib.metadata import EntryPoint, entry_points

import pytest

import mmreg
from mmreg.estimator.registry import Registry

GOOD = """\
import mmreg

class Mine(mmreg.Regularizer):
    name = {name!r}

@mmreg.hookimpl
def mmreg_regularizers():
    return [Mine]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def install(**sources):
        for module, source in sources.items():
            (tmp_path / f"{module}.py").write_text(source)
        added = [EntryPoint(module, module, "mmreg") for module in sources]
        return Registry.installed([*added, *entry_points(group="mmreg")])

    return install


@pytest.mark.parametrize(
    ("module", "source", "cause"),
    [
        ("lacking", "\nimport no_such_module", r"No module named 'no_such_module' \(.*lacking.py, line 2\)"),
        ("garbled", "\n\ndef (", r"SyntaxError.*garbled.py, line 3"),
        ("exiting", "raise SystemExit(3)", r"SystemExit.*exiting.py, line 1"),
        ("raising", GOOD.replace("[Mine]", "1 / 0").format(name="x"), r"ZeroDivisionError.*raising.py, line 8"),
        ("misspelt", GOOD.replace("mmreg_regularizers", "mmreg_regs").format(name="x"), "unknown hook 'mmreg_regs'"),
        ("instance", GOOD.replace("[Mine]", "[Mine()]").format(name="x"), "a list of regularizer classes"),
        ("hookless", GOOD.replace("@mmreg.hookimpl", "").format(name="x"), "@mmreg.hookimpl"),
    ],
)
def test_a_broken_plugin_is_set_aside_and_explained(install, module, source, cause):
    registry = install(**{module: source})
    assert registry.find("regularizer", "word") is mmreg.WordEntropy
    with pytest.raises(mmreg.InputError, match=f"The plugin {module} .*{cause}"):
        registry.find("regularizer", "x")
    assert len(registry.problems[0]) < 300


def test_a_built_in_keeps_its_name(install):
    registry = install(usurper=GOOD.format(name="word"))
    assert registry.find("regularizer", "word") is mmreg.WordEntropy
    assert "usurper.Mine as the regularizer 'word', a name that mmreg has taken" in registry.problems[0]


def test_a_name_that_two_packages_claim_goes_to_neither(install):
    registry = install(one=GOOD.format(name="mine"), other=GOOD.format(name="mine"))
    with pytest.raises(mmreg.PluginError, match=r"other registers .* one has taken"):
        registry.find("regularizer", "mine")


def test_a_misspelt_name_gets_a_guess_and_the_choices():
    with pytest.raises(mmreg.InputError, match=r"Did you mean word\? Choose from: aggregate, balance"):
        Registry.installed().find("regularizer", "wrod")
