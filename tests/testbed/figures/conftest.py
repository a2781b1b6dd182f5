import pytest

import edgerig

SMALL = {"devices": 6, "channel": {"airtime": 0.03}, "forecast": {"method": "none"}}
FAULTS = [
    {"kind": "reboot", "target": "dev-03", "at_s": 4, "for_s": 5},
    {"kind": "crash", "target": "fog-1", "at_s": 12},
]


@pytest.fixture(scope="package")
def recorded(tmp_path_factory):
    """By policy and seed."""
    folder, scenario = tmp_path_factory.mktemp("runs"), SMALL | {"frames": 16, "fault": FAULTS}
    return {
        (policy, seed): edgerig.run(
            scenario, policy=policy, seed=seed, clock="virtual", out=folder / f"{policy}{seed}.db"
        )
        for policy, seed in (("random", 0), ("random", 1), ("all-local", 0))
    }


@pytest.fixture(scope="package")
def compared(tmp_path_factory):
    policies = {"=Жадный $5, $6": "all-local", "_50% λ": "random", "NA": "all-offload"}
    out = tmp_path_factory.mktemp("compare") / "out"
    return edgerig.compare(SMALL, policies=policies, seeds=3, frames=5, jobs=1, out=out)


@pytest.fixture(scope="package")
def swept(tmp_path_factory):
    grid = {"policy": ["random", "all-local"], "tasks.deadline_s": [2, 0.5, 1]}
    out = tmp_path_factory.mktemp("sweep") / "s.csv"
    return edgerig.sweep(SMALL, grid=grid, seeds=3, frames=4, jobs=1, out=out)
