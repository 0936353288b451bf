import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?:<!-- (\S+) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)


def blocks(page):
    """(the file that it quotes, if any; its language; its code)."""
    [path] = (path for path in ROOT.glob(f"docs/*/{page}") if path.parent.name != "measurements")
    return BLOCK.findall(path.read_text(encoding="utf-8"))


@pytest.mark.filterwarnings("error::mmreg.MmregWarning")
@pytest.mark.parametrize("page", ["plugins.md", "regularizers.md"])
def test_the_code_runs(page):
    scope = {"__name__": "__main__"}
    for file, language, code in blocks(page):
        if language == "python" and not file:
            exec(code, scope)
    assert scope["lda"].reached_


def test_quoted_files_are_quoted_exactly():
    quoted = [(file, code) for file, _, code in blocks("plugins.md") if file]
    assert len(quoted) == 3
    for file, code in quoted:
        assert code in (ROOT / file).read_text(encoding="utf-8"), file
