"""The row type of the problems that policies met."""

from typing import Annotated, NamedTuple

from edgerig_recording.columns import Device, Frame


class ProblemRow(NamedTuple):
    """Each device's part of the problem that a frame's decision was made for."""

    frame: Frame
    device: Device
    weight: Annotated[float, "Its weight, times the mean weight of a bit that it sends."]
    gain: Annotated[float, "Its channel's gain; 0 with no RSSI."]
    energy_j: Annotated[float, "What it could spend."]
    demand_bits: Annotated[float, "Its backlog and its expected arrivals."]
    local_bps: Annotated[float, "The rate at which it could compute that demand itself."]
    link_bps: Annotated[float, "The rate of task bits while it sends that demand."]
    radio_w: Annotated[float, "Its power while it sends."]
    expected_tasks: Annotated[float, "The tasks that were expected to arrive and start."]
    channel: Annotated[int, "The WiFi channel of its access point."]
    airtime: Annotated[float, "The share of the frame that the devices on it could divide."]
    fog_s_per_bit: Annotated[
        float | None, "The fog's room that a bit takes; null if no result could be back in time."
    ]
    fog_room_s: Annotated[float, "The work that the fog could still finish, for all devices."]
    energy_short: Annotated[bool | None, "It could not pay to compute its demand."] = None
