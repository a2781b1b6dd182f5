"""Short runs of the published experiments in examples/ show the trends that theory expects."""

import runpy
from pathlib import Path

import pytest

import edgerig
from edgerig.experiments.check.trials import situations
from edgerig.scenario.loading import load_scenario

EXAMPLES = Path(__file__).parents[2] / "examples"


def measure(folder, **sizes):
    return runpy.run_path(EXAMPLES / folder / "run.py")["measure"](seeds=1, **sizes)


def test_lydroo_keeps_near_its_power_limit_and_a_large_v_spends_more():
    runs = measure("lydroo", vs=(20, 1000), frames=40).set_index("v")
    assert runs.power_mw[20] == pytest.approx(80, rel=0.05)
    assert runs.power_mw[1000] > 1.1 * runs.power_mw[20]
    # At 80 mW a device computes only 2 Mbit/s, so it must offload too.
    assert runs.served_mbps.between(2.3, 3.3).all()


def test_more_arrivals_are_dropped_more_often_and_offloading_drops_fewer():
    runs = measure("tang_wong", rates_hz=(1, 5), frames=40)
    drops = runs.set_index(["policy", "rate_hz"]).drop_ratio
    for policy in ("No offloading", "Random place", "Learner"):
        assert drops[policy, 5] > drops[policy, 1]
    assert max(drops["Random place", 5], drops["Learner", 5]) < drops["No offloading", 5]


def test_a_full_fog_is_slow_and_the_cloud_relieves_it():
    policies = ("Fog only", "Cloud when busy")
    runs = measure("edgecloudsim", devices=(10, 40), frames=40, policies=policies)
    runs = runs.set_index(["policy", "devices"])
    seconds, in_cloud = runs.service_s, runs["fog.cloud_share"]
    assert seconds["Fog only", 40] > seconds["Fog only", 10]
    assert seconds["Fog only", 40] > seconds["Cloud when busy", 40]
    assert in_cloud["Cloud when busy", 40] > in_cloud["Cloud when busy", 10]
    assert in_cloud["Fog only", 40] == 0


@pytest.mark.parametrize("name", ["lydroo", "tang_wong", "edgecloudsim", "walkers"])
def test_check_can_vary_the_scenario_of_an_example(name, tmp_path):
    source = edgerig.example(name) if name == "walkers" else EXAMPLES / name
    varied = dict(situations("policy", load_scenario(source), tmp_path))
    assert varied["tasks.start = frame"].tasks.start == "frame"
    assert varied["gaps in RSSI"].channel.rssi_trace
