"""Under `hydra.job.chdir`, finds the inputs whose relative paths start where the command was typed."""

import os
from pathlib import Path
from typing import Any

_MAY_BE_FOLDERS = ("load", "data.path", "paper.data")
_NO_INPUTS = ("text", "word", "topic", "tracking")


def anchored(setting: Any, typed_in: Path, key: str = "") -> Any:
    """The config or a setting, with an absolute path for each input that is found only from `typed_in`."""
    if key in _NO_INPUTS:
        return setting
    if isinstance(setting, dict):
        return {name: anchored(value, typed_in, f"{key}.{name}".lstrip(".")) for name, value in setting.items()}
    if key == "data.checked" and isinstance(setting, list):
        return [anchored(path, typed_in, key) for path in setting]
    if not isinstance(setting, str) or os.path.exists(setting):
        return setting
    path = typed_in / setting
    if key in _MAY_BE_FOLDERS and os.path.exists(path):
        return str(path)
    # A value without an ending is more likely a column that shares a file's name.
    return str(path) if path.suffix and os.path.isfile(path) else setting
