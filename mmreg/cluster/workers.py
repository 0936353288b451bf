"""All that touches Dask: a client, and on each worker an actor that keeps data and runs functions on it.

Dask's public `Actor` goes on waiting for a dead worker, so calls go straight through Dask's RPC, which is private.
pyproject.toml therefore bounds Dask's version, and tests/cluster/test_dask_insides.py lists what is used.
"""

import asyncio
import logging
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
import distributed
from distributed.protocol import to_serialize

from mmreg.cluster.options import Cluster
from mmreg.errors import InputError, PluginError

_LOOPBACK = "127.0.0.1"
_SECONDS_BETWEEN_LOOKS = 1.0  # for a lost worker, while a call lasts
_SECONDS_FOR_A_RESTART = 10  # then a fit goes on with fewer workers


class WorkerLost(Exception):
    """A worker has died, left or been restarted, and its part of the fit is gone."""


@contextmanager
def connect(cluster: Cluster, n_local_workers: int) -> Iterator[Any]:
    """A client. Only what is started here is closed afterwards."""
    with ExitStack() as stack:
        target = cluster.address
        if target == "local":
            target = stack.enter_context(local_cluster(n_local_workers))
        elif not isinstance(target, str):
            yield target
            return
        try:
            client = distributed.Client(target, timeout=cluster.patience, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {cluster.address}: {error}") from None
        yield stack.enter_context(client)


@contextmanager
def local_cluster(n_workers: int) -> Iterator[Any]:
    """Dask's health pages can't be turned off, and would listen on every interface if they weren't pinned."""
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=0,
            host=_LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


class _Peer(NamedTuple):
    address: str
    key: str


@dataclass
class _Sealed:
    """A wrapper that Dask pickles whole, without copying the arrays inside. Dask would take a list or tuple apart."""

    content: Any


async def _call(rpc: Any, peer: _Peer, method: str, *arguments: Any) -> Any:
    """The message that `distributed.Actor` sends, but straight to the worker, and with no waiting for a dead one."""
    try:
        reply = await rpc(peer.address).actor_execute(
            actor=peer.key, function=method, args=[to_serialize(_Sealed(arguments))]
        )
    except (OSError, KeyError) as error:
        raise WorkerLost(f"{peer.address} doesn't answer") from error
    if reply["status"] != "OK":
        raise reply["exception"]
    return reply["result"].content


class Worker:
    """The actor on one Dask worker. The scheduler frees it and its data when the driver lets go or dies."""

    def __init__(self) -> None:
        self.kept: dict[Hashable, Any] = {}
        self.inbox: dict[Hashable, list[Any]] = defaultdict(list)
        self.rank = -1
        self._peers: Sequence[_Peer] = ()
        self._worker: Any = distributed.get_worker()
        # Not the thread that Dask has for all actors: after a loss, this one may be left waiting for a dead peer.
        self._thread = ThreadPoolExecutor(1)

    async def greet(self, message: _Sealed) -> _Sealed:
        self.rank, self._peers = message.content
        return _Sealed(None)

    async def run(self, message: _Sealed) -> _Sealed:
        if not self._peers:
            raise WorkerLost(f"{self._worker.address} was restarted")
        function, *arguments = message.content
        running = self._thread.submit(function, self, *arguments)
        return _Sealed(await asyncio.wrap_future(running))

    async def receive(self, message: _Sealed) -> _Sealed:
        topic, content = message.content
        self.inbox[topic].append(content)
        return _Sealed(None)

    def send(self, rank: int, topic: Hashable, message: Any) -> Future[Any]:
        """Put a message in another worker's inbox, in the background."""
        call = _call(self._worker.rpc, self._peers[rank], "receive", topic, message)
        return asyncio.run_coroutine_threadsafe(call, self._worker.loop.asyncio_loop)


def _look_busy(actor: str) -> None:
    """A task that lasts as long as an actor.

    The scheduler doesn't see calls to an actor. With no task, it would retire the worker as idle, or stop itself.
    """
    worker = distributed.get_worker()
    distributed.secede()  # so that other people's tasks can have the thread
    while actor in worker.state.actors and worker.status.name in ("running", "paused"):
        time.sleep(0.1)


class Workers:
    """An actor on each of some Dask workers. Once a worker is lost, the rest of the actors are of no more use."""

    def __init__(self, client: Any, addresses: Sequence[str]) -> None:
        self._client = client
        self._peers = [_Peer(address, f"mmreg-{uuid.uuid4().hex}") for address in addresses]
        self._futures = [
            client.submit(Worker, key=peer.key, workers=[peer.address], actor=True) for peer in self._peers
        ]
        self._wait_for_actors()
        self._ask("greet", [(rank, self._peers) for rank in range(len(self))])
        for peer in self._peers:
            self._futures.append(client.submit(_look_busy, peer.key, workers=[peer.address], pure=False))

    def _wait_for_actors(self) -> None:
        while not all(actor.done() for actor in self._futures):
            self._require_all()
            time.sleep(0.01)
        for peer, actor in zip(self._peers, self._futures, strict=True):
            if actor.status == "error":
                self._require_all()
                raise PluginError(f"mmreg can't start on {peer.address}: {actor.exception()!r}. Is it installed there?")

    def __len__(self) -> int:
        return len(self._peers)

    def each(self, function: Callable[..., Any], arguments: Sequence[Sequence[Any]]) -> list[Any]:
        """Call function(worker, *arguments[rank]) on all workers at once, and return the results by rank."""
        return self._ask("run", [(function, *own) for own in arguments])

    def all(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """`each`, with the same arguments for every worker."""
        return self.each(function, [arguments] * len(self))

    def dismiss(self) -> None:
        for future in self._futures:
            future.release()

    def _ask(self, method: str, arguments: Sequence[Sequence[Any]]) -> list[Any]:
        rpc = self._client.rpc
        loop = self._client.loop.asyncio_loop
        calls = [
            asyncio.run_coroutine_threadsafe(_call(rpc, peer, method, *own), loop)
            for peer, own in zip(self._peers, arguments, strict=True)
        ]
        try:
            while True:
                done, pending = wait(calls, _SECONDS_BETWEEN_LOOKS, FIRST_EXCEPTION)
                results = [call.result() for call in calls if call in done]  # raises a failure at once
                if not pending:
                    return results
                self._require_all()
        finally:
            for call in calls:
                call.cancel()

    def _require_all(self) -> None:
        if gone := {peer.address for peer in self._peers} - set(_workers(self._client)):
            raise WorkerLost(f"{min(gone)} has left the cluster")


def find_workers(client: Any, hoped_for: int, patience: int) -> list[str]:
    """The workers' addresses, after a short wait for as many as there were, and a longer one for any at all."""
    began = time.monotonic()
    demand = None
    while True:
        found = _workers(client)
        if len(found) >= hoped_for:
            return found
        if demand is None:  # an adaptive cluster starts workers only while a task waits
            demand = client.submit(int, pure=False)
        waited = time.monotonic() - began
        if found and waited > min(patience, _SECONDS_FOR_A_RESTART):
            return found
        if waited > patience:
            raise InputError(f"The cluster has had no workers for {patience} s. Start some, or raise patience.")
        time.sleep(0.1)


def _workers(client: Any) -> list[str]:
    try:
        return sorted(client.nthreads())
    except OSError as error:
        raise InputError(f"The Dask scheduler no longer answers: {error}") from None
