"""The runner's executor for Dask: a private cluster on this machine, or the user's scheduler."""

import logging
import multiprocessing
import os
import shutil
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster, Security, as_completed

from edgerig.experiments.cells import Outcome, Run
from edgerig.experiments.inputs import Inputs, with_paths
from edgerig.experiments.runner import C
from edgerig.experiments.shipping import Shipment, run_shipped
from edgerig.running.processes.child import Child, Ready
from edgerig.scenario.definition import Scenario
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.progress import Progress

CONNECT_TIMEOUT_S = 15
_IN_FLIGHT = 2_000  # cells that the scheduler holds at once


def on_dask(
    run_of: Callable[[C, int], Run],
    scheduler: str | None,
    jobs: int,
    inputs: Inputs,
    progress: Progress,
    runs: Sequence[tuple[C, int]],
) -> Generator[tuple[int, Outcome]]:
    with ExitStack() as stack:
        shipment = None
        if scheduler is None:
            client = _private_cluster(min(jobs, len(runs)), stack)
        else:
            client = stack.enter_context(_connected(scheduler))
            shipment = _ship(client, inputs, stack)
            workers = len(client.nthreads())
            progress(f"Scheduler {scheduler}: {workers or 'waiting for'} workers", 0, 0)

        def submit(place: int) -> Any:
            run = run_of(*runs[place])
            assert isinstance(run.world, Scenario)
            table = with_paths(run.world.model_dump(mode="json"), lambda path, _: str(path))
            return client.submit(run_shipped, table, run.bound, shipment, pure=False)

        # Dask blames every cell that a dying worker held, so each suspect gets a run on its own.
        suspects = []
        for place, future in _completed(client, submit, len(runs)):
            if outcome := _outcome(future):
                yield place, outcome
            else:
                suspects.append(place)
        for place in suspects:
            died = Outcome(error="its worker died each time: a crash, or too little memory")
            yield place, _outcome(submit(place)) or died


def _completed(
    client: Client, submit: Callable[[int], Any], count: int
) -> Iterator[tuple[int, Any]]:
    waiting = iter(range(count))
    places = {submit(place): place for place in islice(waiting, _IN_FLIGHT)}
    running = as_completed(places, loop=client.loop)
    for future in running:
        yield places.pop(future), future
        for place in islice(waiting, 1):
            places[later := submit(place)] = place
            running.add(later)


def _outcome(future: Any) -> Outcome | None:
    """None if its worker died."""
    try:
        outcome: Outcome = future.result()
    except KilledWorker:
        return None
    except Exception as error:
        if future.status != "error":
            raise RunError(
                "the Dask scheduler was lost; the same command goes on from the finished cells"
            ) from None
        return Outcome(error=f"on its worker, {type(error).__name__}: {error}")
    return outcome


def _connected(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address!r} ({error}); give the address that "
            "`dask scheduler` printed, such as tcp://HOST:8786"
        ) from None


def _ship(client: Client, inputs: Inputs, stack: ExitStack) -> str:
    shipment = Shipment(inputs)

    def take_back() -> None:
        with suppress(Exception):  # the scheduler may have gone, and the shipment with it
            if client.status == "running":
                client.unregister_worker_plugin(shipment.name)

    stack.callback(take_back)
    try:
        client.register_plugin(shipment)
    except Exception as error:
        raise InputError(
            f"the cluster cannot run this sweep ({error}); install this version of edgerig on "
            "its scheduler and workers"
        ) from None
    return shipment.name


def _private_cluster(jobs: int, stack: ExitStack) -> Client:
    """Dask runs any code that it is sent, so this one is on loopback, behind throw-away keys.

    It lives in a helper process, which ends with this one, and imports no user's script.
    """
    folder = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
    security = Security.temporary()
    child = Child("the Dask workers", partial(_serve, jobs, folder, security))
    stack.callback(child.stop)
    child.wait_ready()
    address = (folder / "address").read_text("utf-8")
    client = Client(address, security=security, set_as_default=False)
    stack.enter_context(client)
    return client


def _serve(jobs: int, folder: Path, security: Security, ready: Ready) -> None:
    def clean_up() -> None:
        """Workers hold nothing of value, and asking them to close would wait for their cells."""
        for worker in multiprocessing.active_children():
            worker.kill()
        shutil.rmtree(folder, ignore_errors=True)

    quiet = "ignore:resource_tracker"  # it frees what the killed workers leave, and says so
    os.environ.update(TMPDIR=str(folder), PYTHONWARNINGS=quiet)
    with dask.config.set(
        {
            "distributed.scheduler.http.routes": [],
            "distributed.worker.http.routes": [],
            "distributed.worker.profile.enabled": False,
        }
    ):
        cluster = LocalCluster(
            n_workers=jobs,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tls://",
            security=security,
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
            local_directory=str(folder),
        )
        (folder / "address").write_text(cluster.scheduler_address, "utf-8")
        ready(clean_up)
        Event().wait()
