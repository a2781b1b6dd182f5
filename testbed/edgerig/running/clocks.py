"""Chooses a run's clock and broker, and starts the run on them."""

import math
from typing import TYPE_CHECKING

from edgerig.running.prepared import PreparedRun
from edgerig.running.virtual_run import run_virtual
from edgerig.scenario.definition import Scenario
from edgerig_protocol.broker import Broker, parse_broker
from edgerig_protocol.errors import InputError
from edgerig_protocol.progress import Progress, silent
from edgerig_protocol.wire import check_rig

if TYPE_CHECKING:
    from edgerig.running.brokers.run_broker import Kind

# amqtt matches each message against every client, so its load grows with the square of the fleet.
EMBEDDED_DEVICES = 100  # at 1 s frames


def choose_broker(
    scenario: Scenario, clock: str, broker: str | Broker | None, rig: str | None
) -> "Broker | Kind | None":
    """The user's broker, or the kind of broker to start, or None for the virtual clock."""
    if clock not in ("wall", "virtual"):
        raise InputError(f"the clock is {clock!r}; choose wall or virtual")
    if clock == "virtual":
        if broker is not None:
            raise InputError("the virtual clock uses no broker; leave out --broker or --clock")
        return None
    check_rig(rig)
    if broker is None or str(broker).lower() == "embedded":
        most = math.floor(EMBEDDED_DEVICES * math.sqrt(min(scenario.frame_s, 4)))
        if scenario.devices > most:
            raise InputError(
                f"the embedded broker carries {most} devices at {scenario.frame_s:g} s frames, not "
                f"{scenario.devices}; pass --broker mosquitto, or --clock virtual"
            )
        return "embedded"
    if str(broker).lower() == "mosquitto":
        return "mosquitto"
    address = parse_broker(broker) if isinstance(broker, str) else broker
    if any(fault.kind == "broker" for fault in scenario.fault):
        raise InputError("edgerig restarts only a broker that it started; pass --broker mosquitto")
    return address


def run_testbed(
    run: PreparedRun, broker: "Broker | Kind | None", rig: str | None, progress: Progress = silent
) -> None:
    """`broker` is what `choose_broker` gave."""
    if broker is None:
        return run_virtual(run)
    from edgerig.running.wall_run import run_on_wall  # loads MQTT and asyncio

    run_on_wall(run, broker, rig, progress)
