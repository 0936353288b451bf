import gc
import os
from pathlib import Path

import pytest

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# Idle BLAS and OpenMP threads would spin on the other worker's core. Their number stays what users have.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.getenv("PYTHONPATH"), str(Path(__file__).parent / "startup")])
)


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


@pytest.fixture(scope="session", autouse=True)
def own_cache_folder(tmp_path_factory):
    """The tests' commands mustn't replace what the user's own have kept."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMREG_CACHE_DIR", os.getenv("MMREG_CACHE_DIR") or str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """A file to copy, since making MLflow's tables takes seconds."""
    import mlflow

    mlflow.MlflowClient(f"sqlite:///{(path := tmp_path_factory.mktemp('store') / 'mlflow.db')}").search_experiments()
    return path
