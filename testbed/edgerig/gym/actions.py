"""An agent's action as a policy's plan."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from edgerig_gateway.offloading.contract import Bools, Observation, Plan
from edgerig_protocol.errors import InputError

CONTROLS = ("offload", "airtime", "worker", "clock")


class BinaryActions:
    """A 0 or a 1 for each device."""

    def __init__(self, devices: int) -> None:
        self.space: spaces.Space[Any] = spaces.MultiBinary(devices)
        self._devices = devices

    def plan(self, action: Any, seen: Observation, places: Sequence[int]) -> Plan:
        action = np.asarray(action)
        if action.shape != (self._devices,) or not {0, 1}.issuperset(action.tolist()):
            raise ValueError(f"an action is a 0 or a 1 for each of {self._devices} devices")
        return Plan(action[places])

    def offloading(self, offload: Bools) -> Any:
        """The action in which these devices offload everything."""
        return offload.astype(np.int8)


class PlanActions:
    """A dictionary with the chosen controls, or the shares alone if `offload` is the only one."""

    def __init__(
        self, controls: Sequence[str], devices: int, kinds: int, workers: Sequence[str]
    ) -> None:
        if isinstance(controls, str) or "offload" not in controls or set(controls) - {*CONTROLS}:
            raise InputError(
                f"controls is {controls!r:.60}; give 'binary', or a list of 'offload' and any of "
                "'airtime', 'worker' and 'clock'"
            )
        self._targets, self._kinds = np.array([None, *workers], object), kinds
        parts: dict[str, spaces.Space[Any]] = {
            "offload": spaces.Box(0, 1, (devices, kinds), np.float32),
            "airtime": spaces.Box(0, 1, (devices,), np.float32),
            "worker": spaces.MultiDiscrete(np.full((devices, kinds), len(self._targets))),
            "clock": spaces.Box(0, 1, (devices,), np.float32),
        }
        self._parts = {name: parts[name] for name in controls}
        self.space = spaces.Dict(self._parts) if len(self._parts) > 1 else parts["offload"]

    def plan(self, action: Any, seen: Observation, places: Sequence[int]) -> Plan:
        """A control that the action leaves out is left to edgerig."""
        given = action if isinstance(action, Mapping) else {"offload": action}
        parts = {name: self._checked(name, given.get(name))[places] for name in {"offload", *given}}
        airtime = worker = clock_hz = None
        if "airtime" in parts:
            wanted = parts["airtime"] * (parts["offload"] * seen.by_kind.present).any(axis=1)
            airtime = np.empty(len(wanted))
            for _, usable, members in seen.channels:
                airtime[members] = usable * wanted[members] / max(1, wanted[members].sum())
        if "worker" in parts:
            worker = self._targets[parts["worker"].astype(int)]
        if "clock" in parts:
            fixed = np.isnan(seen.chip_coefficient)
            clock_hz = np.where(fixed, np.nan, parts["clock"] * seen.clock_hz)
        return Plan(parts["offload"], airtime, worker, clock_hz)

    def offloading(self, offload: Bools) -> Any:
        shares = np.repeat(offload[:, None], self._kinds, axis=1).astype(np.float32)
        return {"offload": shares} if len(self._parts) > 1 else shares

    def _checked(self, name: str, given: Any) -> Any:
        if name not in self._parts:
            raise ValueError(f"an action has no part {name!r}; it has {', '.join(self._parts)}")
        space, values = self._parts[name], np.asarray(given, np.float64)
        whole = name != "worker" or (values == values.round()).all()
        if not (whole and space.contains(values.astype(space.dtype))):
            raise ValueError(f"an action's {name} must be in {space!r:.100}")
        return values
