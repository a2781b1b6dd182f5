"""A fleet whose misses can be worked out from its faults, for a conftest to import."""

import pytest

import edgerig

# Every device meets all its deadlines unless a fault stops it.
CALM = {
    "devices": 4,
    "frames": 60,
    "policy": "all-local",
    "energy": {"income_w": 10, "capacity_j": 100},
    "task_kind": [
        {
            "name": "tick",
            "kernel": "work",
            "arrivals": "periodic",
            "rate_hz": 2,
            "deadline_s": 0.4,
            "size_bytes": 100,
            "cycles": 1e7,
        }
    ],
}
FAULTS = [
    {"kind": "slow", "target": "dev-04", "at_s": 0, "for_s": 10, "factor": 3},
    {"kind": "crash", "target": "dev-01", "at_s": 20},
    {"kind": "slow", "target": "fog-1", "at_s": 25, "for_s": 20},
    {"kind": "reboot", "target": "dev-02", "at_s": 30, "for_s": 8},
    {"kind": "crash", "target": "fog-2", "at_s": 40},
    {"kind": "crash", "target": "dev-03", "at_s": 600},
]


@pytest.fixture(scope="session")
def faulty(tmp_path_factory):
    """Overlapping faults in a fleet that would otherwise miss nothing."""
    out = tmp_path_factory.mktemp("faults") / "run.db"
    return edgerig.run(CALM | {"fault": FAULTS}, clock="virtual", out=out)
