"""A few of the kills that benchmarks/chaos.py makes, where the time to come back is measured."""

import os

import pytest
from chaos import chaos
from loopback_lab import program

pytestmark = pytest.mark.wall


def test_no_task_is_lost_or_counted_twice_whoever_is_killed(tmp_path):
    """Root can make network namespaces, and so adds a lossy link and a partition to the kills."""
    lossy = os.geteuid() == 0
    for name in ("mosquitto", *("ip", "nft") * lossy):
        program(name)
    summary, back, flaws = chaos(tmp_path, kills=4, lossy=lossy)
    assert (flaws, len(back)) == ([], 4 + lossy)
    assert (summary["faults"]["resumed"], summary["faults"]["rebooted"]) == (1, 1)
    assert summary["tasks"]["done_fog"] > 0
