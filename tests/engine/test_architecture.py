import pydoc
import re
import subprocess
import sys
from dataclasses import fields
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import mmreg
from mmreg.estimator.registry import Registry

PACKAGE = Path(mmreg.__file__).parent


def test_no_module_imports_itself_by_any_path():
    """`lint-imports` checks the layers, but passes a circle through a package's own __init__."""
    graph = grimp.build_graph("mmreg", cache_dir=None, exclude_type_checking_imports=True)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100


@pytest.mark.parametrize("name", [name for name in mmreg.__all__ if hasattr(getattr(mmreg, name), "get_params")])
def test_help_explains_every_setting(name):
    cls = getattr(mmreg, name)
    shown = pydoc.render_doc(cls, renderer=pydoc.plaintext)
    for setting in fields(cls):
        assert re.search(rf"\| +{setting.name}( : default .*)?\n \| {{6}}\S", shown), setting.name


def test_importing_mmreg_loads_no_library_that_only_some_runs_need():
    script = "import sys, mmreg.api, mmreg.cluster; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    others = "hydra omegaconf mlflow dask distributed matplotlib networkx faiss sklearn.cluster sklearn.metrics"
    assert {"mmreg", *others.split()} & set(loaded) == {"mmreg"}


def test_the_engine_names_no_model_or_regularizer():
    classes = Registry.installed().classes
    names = [*classes["model"], *(cls.__name__ for kind in classes.values() for cls in kind.values())]
    pattern = re.compile(rf"\b({'|'.join(names)})\b")
    found = {path.name: pattern.findall(path.read_text(encoding="utf-8")) for path in PACKAGE.glob("engine/*.py")}
    assert "chain.py" in found
    assert {file: names for file, names in found.items() if names} == {}
