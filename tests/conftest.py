import gc
import os
from pathlib import Path

import pytest

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


def pytest_collection_finish():
    """The libraries and the collected tests are never garbage, and going through them again and again is slow."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def data_folder():
    if "MMREG_DATA" not in os.environ:
        pytest.skip("set MMREG_DATA to the folder that holds corpora/, graphs/ and formats/")
    return Path(os.environ["MMREG_DATA"]).resolve()
