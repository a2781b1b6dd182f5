"""Keeps the meaning of a scenario that states an earlier format version."""

from collections.abc import Mapping
from typing import Any

from edgerig.scenario.link import SHANNON_DEFAULTS
from edgerig_protocol.errors import InputError

# For each version from 1 to today's: the defaults that the next version changed, as they were.
FORMER_DEFAULTS: dict[int, dict[str, Any]] = {
    1: {
        "tasks": {"start": "frame", "repeat": 10},
        "channel": {"link": "shannon", "access": "slots"},  # the default airtime follows the link
        "energy": {"income_w": 0.025, "capacity_j": 0.125},
        "forecast": {"method": "reactive", "error_quantile": 0},
        "model": SHANNON_DEFAULTS,
    },
    2: {},
}


def migrated(table: Mapping[str, Any], source: str) -> Mapping[str, Any]:
    """The table in today's format. One that states no version runs on today's defaults."""
    version, newest = table.get("version"), max(FORMER_DEFAULTS)
    if type(version) is not int or version < 1:
        return table  # validation names a version that is no version
    if version > newest:
        raise InputError(
            f"{source or 'the scenario'} has version {version}, and this edgerig reads up to "
            f"{newest}; upgrade edgerig"
        )
    for step in range(version, newest):
        table = _with_defaults(table, FORMER_DEFAULTS[step])
    return {**table, "version": newest}


def _with_defaults(table: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**defaults, **table}
    for key, default in defaults.items():
        if isinstance(default, Mapping) and isinstance(table.get(key), Mapping):
            merged[key] = _with_defaults(table[key], default)
    return merged
