"""The offloading problems that a gateway meets, for policies to learn from."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from edgerig.plugins.dispatchers import make_dispatcher
from edgerig.running.settings import fog_queue_settings, gateway_settings
from edgerig.running.virtual_testbed import VirtualTestbed
from edgerig.scenario.definition import Scenario
from edgerig.scenario.loading import Source, load_scenario
from edgerig.world.fleet import Fleet, build_fleet
from edgerig.world.members import DeviceSpec
from edgerig.world.probes import EmulatedProbes, FadingRssi
from edgerig.world.radio.channels import SeenRssi
from edgerig.world.radio.setup import with_link
from edgerig_agent.feed import TraceFeed
from edgerig_agent.tasks.arrivals import Logged
from edgerig_agent.tasks.mixed_feed import MixedFeed
from edgerig_agent.tasks.mixed_feed import Source as TaskSource
from edgerig_gateway.algorithms import Algorithms
from edgerig_gateway.gateway import Gateway
from edgerig_gateway.offloading.contract import Decision, Problem
from edgerig_gateway.offloading.exact import Exact
from edgerig_gateway.offloading.solver import Solver


class _ProblemCollector(Solver):
    def __init__(self) -> None:
        self._exact = Exact(node_budget=50)
        self.problems: deque[Problem] = deque()

    def solve(self, problem: Problem) -> Decision:
        self.problems.append(problem)
        return self._exact.decide(problem)


def scenario_problems(scenario: Source = None, seed: int | None = None) -> Iterator[Problem]:
    """Each frame of an endless virtual run under `exact`, with no faults and no forecaster."""
    resolved = load_scenario(scenario, {} if seed is None else {"seed": seed})
    return fleet_problems(resolved, build_fleet(resolved))


def fleet_problems(scenario: Scenario, fleet: Fleet, other_days: bool = False) -> Iterator[Problem]:
    """With `other_days` the fleet is the same, but its fading and its stretch of trace are not."""
    policy = _ProblemCollector()
    algorithms = Algorithms(
        policy, make_dispatcher("round-robin"), fog_queue_settings(scenario), None, "", {}
    )
    settings = replace(gateway_settings(scenario, fleet, "exact", "round-robin"), frames=None)
    devices = (
        (_on_other_days(scenario, each) for each in fleet.devices) if other_days else fleet.devices
    )
    members = [replace(member, faults=()) for member in replace(fleet, devices=[*devices]).members]
    gateway = Gateway(settings, algorithms)
    testbed = VirtualTestbed(scenario.with_keys({"fault": []}), members, gateway, lambda body: ())
    testbed.start()
    while True:
        testbed.run(pause=lambda: policy.problems)
        testbed.take_rows()
        yield policy.problems.popleft()


def _other_tasks(source: TaskSource) -> TaskSource:
    stream, process = f"other days/{source.stream}", source.process
    if isinstance(process, Logged):
        process = replace(process, start_s=process.start_s + process.lap_s / 2, loops=True)
    else:
        process = replace(process, stream=stream)
    return replace(source, stream=stream, process=process, count=None)


def _on_other_days(scenario: Scenario, device: DeviceSpec) -> DeviceSpec:
    feed, probes = device.feed, device.probes
    if isinstance(feed, TraceFeed):
        feed = replace(feed, start_s=feed.start_s + feed.period_s / 2)
    if isinstance(feed, MixedFeed):
        feed = replace(feed, sources=tuple(map(_other_tasks, feed.sources)))
    if isinstance(probes, EmulatedProbes) and isinstance(probes.rssi, FadingRssi | SeenRssi):
        seed, place = probes.rssi.key
        other = FadingRssi(probes.rssi.coverage, scenario.channel.rician_k, (seed, -1 - place))
        probes = replace(probes, rssi=other)
    return with_link(scenario, replace(device, feed=feed, probes=probes))
