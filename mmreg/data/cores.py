"""How many threads to use for work whose result doesn't depend on their number."""

import os

import joblib


def allowed_threads() -> int:
    """OMP_NUM_THREADS if that is set, and otherwise every core that the process may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return joblib.cpu_count()
