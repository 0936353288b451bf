import os
from pathlib import Path

import pytest

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(scope="session")
def data_folder():
    if "MMREG_DATA" not in os.environ:
        pytest.skip("set MMREG_DATA to the folder that holds corpora/, graphs/ and formats/")
    return Path(os.environ["MMREG_DATA"]).resolve()
