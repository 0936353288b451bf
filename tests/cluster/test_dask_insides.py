"""The private parts of Dask that `cluster/workers.py` leans on. Run this before raising the bound on distributed.

Without this test, a change in one of them would look like a worker that is lost again and again.
"""

import inspect

import pytest

distributed = pytest.importorskip("distributed")
CHANGED = f"distributed {distributed.__version__} has changed a private part that mmreg/cluster/workers.py uses"


def test_a_client_can_still_send_straight_to_a_worker(client):
    assert callable(client.rpc), CHANGED
    assert client.loop.asyncio_loop.is_running(), CHANGED


def test_a_worker_still_runs_its_actors_on_request(client):
    def look(dask_worker):
        handler = dask_worker.handlers["actor_execute"]
        return {
            "takes our message": {"actor", "function", "args"} <= set(inspect.signature(handler).parameters),
            "can send": callable(dask_worker.rpc) and dask_worker.loop.asyncio_loop.is_running(),
            "lists its actors": isinstance(dask_worker.state.actors, dict),
            "names its status": dask_worker.status.name == "running",
        }

    for findings in client.run(look).values():
        assert all(findings.values()), f"{CHANGED}: {findings}"
