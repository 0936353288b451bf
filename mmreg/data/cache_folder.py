"""Where mmreg keeps what it can make again."""

import os
from pathlib import Path

from platformdirs import user_cache_dir


def cache_folder() -> Path:
    return Path(os.path.expanduser(os.environ.get("MMREG_CACHE_DIR") or user_cache_dir("mmreg")))
