import ast
import re
import subprocess
import sys
from pathlib import Path

import mmreg
from mmreg.plugins.registry import Registry

PACKAGE = Path(mmreg.__file__).parent
MAY_IMPORT = {
    "engine": set(),
    "data": set(),
    "plugins": {"engine", "data"},
    "evaluation": {"engine", "data"},
    "regularizers": {"plugins"},  # no more than an outside plugin has
    "models": {"cluster", "plugins", "evaluation", "engine", "data"},  # cluster only when a fit is given one
    "cluster": {"models", "plugins", "evaluation", "engine", "data"},
    "app": {"cluster", "models", "plugins", "evaluation", "engine", "data"},
}


def imports(part):
    """(file, dotted name) of everything imported, in functions too."""
    for path in (PACKAGE / part).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path.name, prefix + alias.name) for alias in node.names)


def test_imports_point_down():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(MAY_IMPORT)
    upward = [
        (part, file, name)
        for part, allowed in MAY_IMPORT.items()
        for file, name in imports(part)
        if name.split(".")[0] == "mmreg" and f"{name}.".split(".")[1] not in {part, "errors", "settings", *allowed}
    ]
    assert upward == []


def test_only_the_app_imports_hydra_or_mlflow():
    users = {part for part in MAY_IMPORT for _, name in imports(part) if re.match("hydra|omegaconf|mlflow", name)}
    assert users == {"app"}


def test_importing_mmreg_loads_neither():
    script = "import sys, mmreg; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"mmreg", "hydra", "omegaconf", "mlflow"} & set(loaded) == {"mmreg"}


def test_the_engine_names_no_model_or_regularizer():
    classes = Registry.installed().classes
    names = [*classes["model"], *(cls.__name__ for kind in classes.values() for cls in kind.values())]
    pattern = re.compile(rf"\b({'|'.join(names)})\b")
    found = {path.name: pattern.findall(path.read_text(encoding="utf-8")) for path in PACKAGE.glob("engine/*.py")}
    assert "chain.py" in found
    assert {file: names for file, names in found.items() if names} == {}
