"""--help and refusals without the slow imports, and never from an outdated catalog."""

import os
import subprocess
import sys
from importlib import import_module, invalidate_caches
from pathlib import Path

import pytest

from mmreg.app import kept_catalog
from mmreg.app.cli import main

PLUGIN = """
import mmreg

class Gentle(mmreg.Regularizer):
    "Does little."
    softness: float = 0.25

@mmreg.hookimpl
def mmreg_regularizers():
    return [Gentle]
"""
MISSPELT = ["model.n_componets=3", "model=sdla", "regularizer=gentle regularizer.gentle.softnes=1"]


@pytest.fixture
def own(monkeypatch, capsys, tmp_path):
    """Runs a line as this process's own command line, with an outside plugin installed."""
    Path("site/gentle-1.dist-info").mkdir(parents=True)
    Path("site/gentle-1.dist-info/METADATA").write_text("Name: gentle\nVersion: 1\n")
    Path("site/gentle-1.dist-info/entry_points.txt").write_text("[mmreg]\ngentle = soft_plugin\n")
    Path("site/soft_plugin.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("MMREG_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(kept_catalog, "_BEFORE_IMPORTS", 2**63)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["mmreg", *line.split()])
        return main(), *capsys.readouterr()

    yield run
    sys.modules.pop("soft_plugin", None)


def test_the_kept_catalog_gives_the_same_answers_without_the_slow_imports(own, capsys):
    slow_help = own("regularizer=gentle --help")
    assert "softness: 0.25" in slow_help[1]
    assert kept_catalog.read()
    assert own("regularizer=gentle --help") == slow_help
    for line in MISSPELT:
        assert own(line) == (main(line.split()), *capsys.readouterr())

    script = f"""
import sys
sys.path[:] = {sys.path!r}
from mmreg.app.cli import main
for line in {[*MISSPELT, "--help"]!r}:
    sys.argv[1:] = line.split()
    main()
print(*sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stderr.count("Did you mean") == 3
    assert {"hydra", "numpy", "soft_plugin"} & set(done.stdout.splitlines()[-1].split()) == {"hydra"}


def test_nothing_kept_outlasts_a_change(own, tmp_path, monkeypatch):
    def shadow():
        Path("soft_plugin.py").write_text(PLUGIN)
        sys.path.insert(0, str(tmp_path))
        del sys.modules["soft_plugin"]
        invalidate_caches()

    changes = [
        lambda: Path("site/soft_plugin.py").write_text(PLUGIN.replace("0.25", "0.125")),
        lambda: Path("site/other-1.dist-info").mkdir(),
        lambda: next(Path("cache/settings").iterdir()).write_bytes(b"damaged"),
        shadow,
    ]
    own("--help")
    kept = kept_catalog.read()
    for change in changes:
        kept_catalog.write(kept)
        assert kept_catalog.read() == kept
        change()
        assert kept_catalog.read() is None

    monkeypatch.setattr(kept_catalog, "_BEFORE_IMPORTS", os.stat(import_module("soft_plugin").__file__).st_mtime_ns)
    kept_catalog.write(kept)  # as if the plugin had been edited after its import
    assert kept_catalog.read() is None
