"""Reads a policy's answer, in any of its forms, as a full plan."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.devices.orders import ANY_WORKER, CLOUD, FOG
from edgerig_gateway.offloading.contract import Decision, Floats, Observation, Plan, Slots

_PLACES = {None: ANY_WORKER, "fog": FOG, "cloud": CLOUD}
_SLACK = 1e-6


class BadAnswer(Exception):
    """Its text goes on from "the policy"."""


class FullPlan(NamedTuple):
    shares: Floats  # for each device and kind; 0 for a kind that the device does not have
    airtime: Floats | None
    targets: NDArray[np.object_] | None  # for each device and kind, as in an `Order`
    clock_hz: list[float | None]


def whole_devices(offload: Any, seen: Observation, airtime: Floats | None = None) -> FullPlan:
    """The plan in which each device offloads all of its tasks or none."""
    return FullPlan(1.0 * offload[:, None] * seen.by_kind.present, airtime, None, _no_clocks(seen))


def read_answer(answer: object, seen: Observation, worker_names: Collection[str]) -> FullPlan:
    if isinstance(answer, Plan):
        shares = _shares(answer.offload, seen)
        airtime = None
        if answer.airtime is not None:
            airtime = _airtime(answer.airtime, seen, shares.any(axis=1))
        targets = None if answer.worker is None else _targets(answer.worker, seen, worker_names)
        return FullPlan(shares, airtime, targets, _clocks(answer.clock_hz, seen))
    if isinstance(answer, Slots):
        airtime = _airtime(answer.airtime, seen, np.full(len(seen.devices), True))
        return whole_devices(airtime > 0, seen, airtime)
    given = answer.offload if isinstance(answer, Decision) else answer
    choices = _one_each(given, seen, "True or False")
    if not ((choices == 0) | (choices == 1)).all():
        raise BadAnswer(
            "must return True or False for each device, edgerig.Slots, or edgerig.Plan, which "
            "takes shares"
        )
    return whole_devices(choices, seen)


def _shares(given: object, seen: Observation) -> Floats:
    present = seen.by_kind.present
    shares: Floats = np.where(present, _table(given, seen, "offload", np.float64, 0), 0.0)
    if not (valid := (shares >= -_SLACK) & (shares <= 1 + _SLACK)).all():
        device, kind = np.argwhere(~valid)[0]
        raise BadAnswer(
            f"gave a Plan whose offload is {shares[device, kind]:g} for the kind "
            f"{seen.kinds[kind]} of {seen.devices[device]}; a share is from 0 to 1"
        )
    return shares.clip(0, 1).round(6)  # as a grant holds it


def _airtime(given: object, seen: Observation, offload: Any) -> Floats:
    airtime = _one_each(given, seen, "share of airtime")
    if not (valid := airtime >= 0).all():
        name = seen.devices[valid.argmin()]
        raise BadAnswer(f"gave {name} a share of airtime that is negative or NaN")
    airtime = np.where(offload, airtime, 0.0)
    for number, usable, members in seen.channels:
        if (total := airtime[members].sum()) > usable * (1 + _SLACK) + 1e-12:
            what = f"the frame on channel {number}" if len(seen.channels) > 1 else "the frame"
            raise BadAnswer(f"gave out {total:.6g} of {what}, and only {usable:.6g} is usable")
    return airtime


def _targets(given: object, seen: Observation, names: Collection[str]) -> NDArray[np.object_]:
    table: NDArray[np.object_] = _table(given, seen, "worker", object, None)
    known = _PLACES | {name: name for name in names}
    for (device, kind), name in np.ndenumerate(table):
        if not isinstance(name, str | None) or name not in known:
            raise BadAnswer(
                f"gave a Plan whose worker is {name!r:.60} for {seen.devices[device]}; give None, "
                f"'fog', 'cloud' or a worker's name: {', '.join(names):.200}"
            )
        table[device, kind] = known[name]
    return table


def _no_clocks(seen: Observation) -> list[float | None]:
    return [None] * len(seen.devices)


def _clocks(given: Any, seen: Observation) -> list[float | None]:
    clocks = _no_clocks(seen)
    if given is None:
        return clocks
    rates_hz = _one_each([given] * len(clocks) if np.isscalar(given) else given, seen, "clock rate")
    for device in np.flatnonzero(~np.isnan(rates_hz)):
        hz, top_hz = float(rates_hz[device]), float(seen.clock_hz[device])
        fault = f"gave a Plan whose clock_hz is {hz:g} for {seen.devices[device]}"
        if not 0 <= hz <= top_hz * (1 + _SLACK):
            raise BadAnswer(f"{fault}, whose clock runs at {top_hz:g} Hz at most")
        if not np.isnan(seen.chip_coefficient[device]):
            clocks[device] = min(max(hz, 1.0), top_hz)  # a grant holds 1 Hz at least
        elif hz < top_hz * (1 - _SLACK):
            raise BadAnswer(
                f"{fault}, which cannot scale its clock; give NaN for it, or set "
                "model.chip_coefficient"
            )
    return clocks


def _table(given: Any, seen: Observation, field: str, dtype: type, missing: object) -> Any:
    """One value, one for each device, one for each device and kind, or a dictionary by kind."""
    shape = seen.by_kind.present.shape
    table: NDArray[Any] = np.full(shape, missing, dtype)
    parts: list[tuple[slice, Any]] = [(slice(None), given)]
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in seen.kinds]:
            raise BadAnswer(
                f"gave a Plan whose {field} names the kind {unknown[0]!r:.60}; the kinds are "
                f"{', '.join(seen.kinds)}"
            )
        parts = [
            (slice(k, k + 1), given[name]) for k, name in enumerate(seen.kinds) if name in given
        ]
    for columns, part in parts:
        values = _array(part, dtype)
        if values is None or values.shape not in ((), shape[:1], table[:, columns].shape):
            found = f"{part!r:.60}" if values is None else f"the shape {values.shape}"
            raise BadAnswer(
                f"gave a Plan whose {field} is not one value, one for each of {shape[0]} "
                f"devices, or a table of {shape[0]} devices by {shape[1]} kinds, but {found}"
            )
        table[:, columns] = values[:, None] if values.ndim == 1 else values
    return table


def _one_each(values: Any, seen: Observation, what: str) -> Floats:
    numbers, count = _array(values, np.float64), len(seen.devices)
    if numbers is None or numbers.shape != (count,):
        raise BadAnswer(f"must return one {what} for each of {count} devices, not {values!r:.60}")
    return numbers


def _array(values: Any, dtype: type) -> NDArray[Any] | None:
    try:
        if isinstance(values, Iterable) and not isinstance(
            values, np.ndarray | Mapping | set | str
        ):
            values = list(values)
        return np.array(values, dtype=dtype)
    except (TypeError, ValueError):
        return None
