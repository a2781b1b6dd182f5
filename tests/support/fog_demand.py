"""What the gateway tells a provisioner, made by hand."""

from edgerig_gateway.forecast.contract import Demand, DeviceDemand, FogWorker
from edgerig_protocol.messages import Offer
from edgerig_protocol.profiles import PROFILES

SECOND_US = 1_000_000


def fog_worker(name, board="pi-3b+", state="awake", wake_s=2, held=0, room=64, slowdown=1.0):
    """A pi-3b+ has four cores, and takes 24 ms for one of `demand`'s tasks."""
    offer = Offer(
        boot=0,
        place="fog",
        board=PROFILES[board],
        memory_mb=1024,
        disk_mb=1024,
        link_us=0,
        period_us=SECOND_US,
        parked_w=0.2,
        wake_us=round(wake_s * SECOND_US),
    )
    return FogWorker(name, offer, state, held, room, slowdown)


def demand(frame, arrivals_us, granted=0, granted_urgent=0, fog=()):
    """`arrivals_us` is by device. A device named "urgent" is."""
    devices = tuple(
        DeviceDemand(
            name,
            1 if name == "urgent" else 0.5,
            4096,
            10,
            tuple(own),
            frame * SECOND_US,
            arrival_kinds=(0,) * len(own),
        )
        for name, own in arrivals_us.items()
    )
    return Demand(frame, SECOND_US, devices, granted, granted_urgent, tuple(fog))


def evenly(frame, count):
    """The arrival times of `count` tasks in the frame before `frame`."""
    return [round((frame - 1 + (task + 0.5) / count) * SECOND_US) for task in range(count)]
