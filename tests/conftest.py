import gc
import os
from pathlib import Path

import pytest

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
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
def schemas_made_once():
    """Hydra keeps the schemas for the whole process, so they are made again only for other plugins."""
    from mmreg.app import schemas

    register = schemas.register
    last = []

    def register_if_changed(registry):
        if last != [registry.classes]:
            register(registry)
            last[:] = [registry.classes]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schemas, "register", register_if_changed)
        # Hydra would copy all the schemas for each config that it composes, and then each one that it uses once more.
        patch.setattr(schemas.ConfigStore, "__deepcopy__", lambda store, memo: store, raising=False)
        yield


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """A file to copy, since making MLflow's tables takes seconds."""
    import mlflow

    mlflow.MlflowClient(f"sqlite:///{(path := tmp_path_factory.mktemp('store') / 'mlflow.db')}").search_experiments()
    return path
