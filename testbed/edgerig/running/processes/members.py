"""Runs emulated devices and workers over MQTT, any number of them in one process."""

import secrets
from collections.abc import Callable, Sequence
from functools import cache

from edgerig.running.processes.child import Ready
from edgerig.running.processes.garbage_collector import short_collections
from edgerig.world.members import Member, machine_of
from edgerig_agent.tasks.kernels import load_task_kernel
from edgerig_protocol.broker import Broker
from edgerig_protocol.jobs import Inline
from edgerig_protocol.link import Link
from edgerig_protocol.wall import WallDriver, log_in


def joined(
    members: Sequence[Member],
    broker: Broker,
    rig: str,
    seed: int,
    speed: float = 1.0,
) -> WallDriver:
    """A driver with every member logged in, ready to run."""
    driver, load = WallDriver(Inline(), speed), cache(load_task_kernel)
    first_boot = secrets.randbits(31)
    for member in members:
        machine = machine_of(member, load, seed, first_boot)
        driver.add(machine, log_in(Link(broker.login_of(member.name), rig, member.peer)))
    return driver


def serve_members(join: Callable[[], WallDriver], ready: Ready) -> None:
    driver = join()
    ready(lambda: None)
    with short_collections(driver.machines):
        driver.run()
