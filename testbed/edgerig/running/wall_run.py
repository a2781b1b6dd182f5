"""A run on the wall clock, over MQTT: the gateway in this process, the rest in other processes."""

import logging
import math
import os
import secrets
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from edgerig.running.brokers.logins import Logins
from edgerig.running.brokers.run_broker import Kind, RunBroker
from edgerig.running.prepared import PreparedRun
from edgerig.running.processes.child import Child
from edgerig.running.processes.members import joined, serve_members
from edgerig.running.recorder import Recorder
from edgerig.running.rig_claim import GatewayLink
from edgerig.running.takeover import guarded
from edgerig.world.members import Member
from edgerig.world.radio.setup import radio_of
from edgerig_gateway.gateway import Gateway
from edgerig_gateway.snapshot import take_snapshot
from edgerig_protocol.broker import Broker
from edgerig_protocol.link import Link
from edgerig_protocol.machine import Machine
from edgerig_protocol.messages import Hello
from edgerig_protocol.progress import Progress
from edgerig_protocol.wall import MOST_LINKS, WallDriver, log_in
from edgerig_protocol.wire import DEFAULT_RIG
from edgerig_recording.reader import Reader
from edgerig_recording.tables import Row
from edgerig_recording.writer import Writer

JOIN_TIMEOUT_S = 60.0  # for emulated members, which join at once or never
DEVICES_A_PROCESS = 250


def run_on_wall(
    run: PreparedRun, broker: Broker | Kind, rig: str | None, progress: Progress
) -> None:
    """Start the emulated members and run the gateway."""
    scenario, members = run.scenario, run.fleet.members
    external = [member.name for member in members if member.external]
    emulated = [member for member in members if not member.external]
    # A name of its own lets it share the broker with other runs.
    new_rig = isinstance(broker, Broker) and not (rig or external)
    rig = f"run-{secrets.token_hex(4)}" if new_rig else rig or DEFAULT_RIG
    with ExitStack() as stack:
        processes: list[Child | RunBroker] = []
        link: Link
        if isinstance(broker, Broker):
            link = claimed = stack.enter_context(closing(GatewayLink(broker, rig).claim()))
            if emulated and not new_rig:
                claimed.check_absent([each.peer for each in emulated], min(scenario.frame_s, 1.2))
            progress(f"Broker {broker}, rig {rig}", 0, 0)
        else:
            started = RunBroker(broker, Logins(rig, frozenset(member.peer for member in members)))
            stack.callback(started.close)
            started.start()
            processes.append(started)
            broker = started.address
            link = stack.enter_context(closing(log_in(Link(started.gateway_login, rig, None))))
            progress(f"Broker {broker}, rig {rig}", 0, 0)
            if sys.platform != "win32":  # there, mosquitto_sub cannot be shown its login this way
                progress(f"Watch its messages: {started.watch_command}", 0, 0)
        children = []
        for group in _groups(emulated):
            join = partial(joined, group, broker, rig, scenario.seed, run.speed)
            serve = partial(serve_members, join)
            children.append(Child(f"{group[0].name} and the members beside it", serve))
            stack.callback(children[-1].stop)
        for child in children:
            child.wait_ready()
        processes += children
        if external:
            more = " and others" if len(external) > 8 else ""
            progress(f"Waiting for {', '.join(external[:8])}{more}", 0, 0)

        def check(_: Sequence[Row]) -> None:
            for process in processes:
                process.check()

        def began(origin_unix_s: float) -> None:
            if isinstance(processes[0], RunBroker):
                _schedule_restarts(run, processes[0], origin_unix_s, stack)

        run.watchers.append(check)
        run_gateway(run, link, rig, None if external else JOIN_TIMEOUT_S, began)


def run_gateway(
    run: PreparedRun,
    link: Link,
    rig: str,
    join_timeout_s: float | None,
    began: Callable[[float], None] = lambda _: None,
) -> None:
    """Run the gateway alone, on a link that is logged in."""
    timeout_us = None if join_timeout_s is None else round(join_timeout_s * 1e6 * run.speed)
    run.settings = replace(run.settings, epoch=secrets.randbits(32), join_timeout_us=timeout_us)
    driver = WallDriver(speed=run.speed)
    gateway = run.gateway()
    meta = run.meta("wall")

    def meta_at_start() -> dict[str, object]:
        origin_unix_s = time.time() + (gateway.origin_us - driver.now_us()) / 1e6 / run.speed
        began(origin_unix_s)
        _warn_of_missing_meters(gateway)
        return meta | {"rig": rig, "origin_unix_s": origin_unix_s}

    _drive(run, driver, gateway, Recorder(run, meta_at_start), link)


def _warn_of_missing_meters(gateway: Gateway) -> None:
    warning = "%s should be metered, but is not (%r). Its energy is modelled until the meter works."
    for name, received in gateway.joined["device"].items():
        hello = received.message
        if isinstance(hello, Hello) and hello.meter_problem and hello.sources.energy == "measured":
            logging.getLogger(__name__).warning(warning, name, hello.meter_problem)


def resume_gateway(run: PreparedRun, link: Link, writer: Writer) -> None:
    """Go on with the recording that `writer` holds, from the frame that the clock has reached."""
    recorder = Recorder(run, dict, writer)
    with Reader(writer.path) as reader:
        recorder.unheard.catch_up(reader)
        recorder.whereabouts.catch_up(reader)
        snapshot, origin_unix_s = take_snapshot(reader, 0), reader.meta["origin_unix_s"]
    writer.note(status="running")
    driver = WallDriver()
    snapshot = replace(snapshot, run_us=round((time.time() - origin_unix_s) * 1e6))
    _drive(run, driver, run.gateway(snapshot), recorder, link)


def _drive(
    run: PreparedRun, driver: WallDriver, gateway: Gateway, recorder: Recorder, link: Link
) -> None:
    radio = radio_of(run.scenario, run.fleet.members, gateway)
    recorder.radio_rows = radio.take_rows
    with recorder.recording(gateway, driver.interrupt) as recorded, ExitStack() as stack:
        machine: Machine = recorded
        if isinstance(link, GatewayLink):  # no other gateway can log in to a run's own broker
            machine = stack.enter_context(guarded(recorded, gateway, link))
        driver.add(radio.around(machine), link)
        driver.run()


def _groups(members: list[Member]) -> list[list[Member]]:
    """Workers get a process of their own, so that their work does not delay reports."""
    devices = [member for member in members if member.peer.role == "device"]
    workers = [member for member in members if member.peer.role == "worker"]
    count = min(math.ceil(len(devices) / DEVICES_A_PROCESS), os.cpu_count() or 1)
    count = max(count, math.ceil(len(devices) / MOST_LINKS))
    return [devices[index::count] for index in range(count)] + [workers] * bool(workers)


def _schedule_restarts(
    run: PreparedRun, broker: RunBroker, origin_unix_s: float, stack: ExitStack
) -> None:
    for fault in run.scenario.fault:
        if fault.kind == "broker" and fault.until_s:
            for at_s, call in ((fault.at_s, broker.stop), (fault.until_s, broker.start)):
                timer = threading.Timer(origin_unix_s + at_s / run.speed - time.time(), call)
                stack.callback(timer.cancel)
                timer.start()
