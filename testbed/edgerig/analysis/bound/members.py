"""The emulated devices and workers of a recording, as every policy would have met them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from edgerig.running.recorded_run import hello_of, recorded_scenario
from edgerig.running.replay.recorded_fleet import recorded_devices
from edgerig.running.replay.recorded_links import on_recorded_links
from edgerig.scenario.definition import Scenario
from edgerig.world.faults import Fault
from edgerig.world.fleet import device_settings, faults_of
from edgerig.world.members import DeviceSpec
from edgerig.world.probes import EmulatedProbes
from edgerig.world.radio.setup import with_link
from edgerig.world.signals import Signals
from edgerig_agent.probes.contract import Sample
from edgerig_agent.tasks.mixed_feed import MixedFeed
from edgerig_protocol import wire
from edgerig_protocol.board import Board
from edgerig_protocol.errors import InputError
from edgerig_protocol.messages import Hello, Offer
from edgerig_recording.queries import bound as queries
from edgerig_recording.queries import reruns
from edgerig_recording.reader import Reader

# The methods are no part of the world, and a recording never loads code.
_NO_METHODS: dict[str, object] = {
    "policy": "all-local",
    "policy_model": None,
    "policy_options": {},
    "dispatcher": "random",
    "dispatcher_options": {},
    "forecast.method": "none",
    "forecast.model": None,
    "forecast.options": {},
}
_NO_FEED = MixedFeed(0, 0, (), 0)  # the tasks are read from the recording
_SPEED_ROUNDING = 0.99


@dataclass(frozen=True)
class Device:
    spec: DeviceSpec
    hello: Hello
    samples: list[Sample]  # for each frame
    join_frames: list[int]  # of its boots after the first


class Worker(NamedTuple):
    place: str
    board: Board
    link_us: int
    slowdown: float
    faults: tuple[Fault, ...]


class Members:
    """`assumptions` says what had to be taken from the recorded rows, if anything."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self.assumptions = reader, list[str]()
        self.scenario = recorded_scenario(reader, _NO_METHODS)
        self._hellos: dict[str, Hello] = {}
        self._joins: dict[str, list[int]] = defaultdict(list)
        for row in reruns.device_joins(reader):
            if row.device in self._hellos:
                self._joins[row.device].append(row.joined_frame)
            else:
                self._hellos[row.device] = hello_of(row.hello)
        self._offers = {
            name: cast(Offer, wire.parse(Offer, text.encode()))
            for name, text in reruns.first_offers(reader).items()
        }
        self._refuse_real_members()
        self.devices = self._devices()
        self.workers = list(self._workers())

    def _refuse_real_members(self) -> None:
        reader, scenario = self._reader, self.scenario
        real = {name for name, hello in self._hellos.items() if hello.sources.energy != "modelled"}
        if reader.meta["clock"] == "wall":
            listed = {keys.name: keys.external for keys in scenario.all_devices()}
            real |= {name for name in self._hellos if listed.get(name, True)}
            listed = {name: keys.external for name, keys in scenario.all_workers().items()}
            real |= {name for name in self._offers if listed.get(name, True)}
            real |= queries.real_devices(reader)
        if real:
            names = ", ".join(sorted(real)[:3]) + ", ..." * (len(real) > 3)
            raise InputError(
                f"{reader.path} has real or metered members ({names}), and nobody knows what they "
                "would have done under another schedule; make a modelled what-if with `edgerig "
                f"replay {reader.path} --policy exact --out what-if.db`, and bound that"
            )

    def _devices(self) -> list[Device]:
        """A device's rows end where it was no longer heard, which can depend on the policy. So
        its signals are made again from the scenario, if that gives the rows that there are."""
        reader, scenario = self._reader, self.scenario
        rows: dict[str, dict[int, tuple[float | None, float | None]]] = defaultdict(dict)
        for frame, name, rssi_dbm, income_j, _ in reruns.device_inputs(reader):
            rows[name][frame] = rssi_dbm, income_j
        devices = {
            each.spec.name: each
            for each in (() if "what_if_of" in reader.meta else self._rebuilt())
            if all(
                (each.samples[frame].rssi_dbm, each.samples[frame].income_j) == row
                for frame, row in rows[each.spec.name].items()
            )
        }
        if played := self._hellos.keys() - devices.keys():
            recorded = [
                each for each in recorded_devices(reader, scenario, ()) if each.name in played
            ]
            for spec in on_recorded_links(reader, scenario, recorded):
                devices[spec.name] = self._device(spec)
            if unheard := sum(reader.frames - len(rows[name]) for name in played):
                self.assumptions.append(
                    f"{unheard:,} reports are missing, of devices whose signals only the recording "
                    "holds. Each is taken to have had the RSSI and income of the last one."
                )
        return [devices[name] for name in sorted(devices)]

    def _rebuilt(self) -> Iterator[Device]:
        scenario = self.scenario
        try:
            signals = Signals(scenario)
            for place, keys in enumerate(scenario.all_devices()):
                if hello := self._hellos.get(keys.name):
                    rssi, income = (
                        signals.rssi(place, keys, hello.mote),
                        signals.income(place, keys),
                    )
                    probes = EmulatedProbes(rssi, income, signals.track(place, keys, hello.mote))
                    settings = device_settings(scenario, hello.board, 1, hello.kinds)
                    spec = DeviceSpec(keys.name, settings, _NO_FEED, probes)
                    yield self._device(with_link(scenario, spec))
        except InputError:  # a trace is gone
            return

    def _device(self, spec: DeviceSpec) -> Device:
        reader, hello = self._reader, self._hellos[spec.name]
        faults = tuple(faults_of(self.scenario, spec.name))
        spec = replace(spec, faults=faults, link=spec.link if hello.emulated_link else None)
        frame_s = reader.frame_us / 1e6
        samples = [spec.probes.sample(frame, frame_s) for frame in range(reader.frames)]
        return Device(spec, hello, samples, self._joins[spec.name])

    def _workers(self) -> Iterator[Worker]:
        listed, seen = self.scenario.all_workers(), queries.least_slowdowns(self._reader)
        for name, offer in sorted(self._offers.items()):
            slowdown = listed[name].slowdown if name in listed else 1.0
            faults = tuple(faults_of(self.scenario, name))
            if self._reader.meta.get("what_if_of_clock") == "wall":  # it plays measured speeds
                faults = tuple(each for each in faults if each.kind != "slow" or each.factor < 1)
            if _was_quicker(name, slowdown, faults, seen):
                slowdown, faults = seen[name], ()
                self.assumptions.append(
                    f"The worker {name} was quicker than its profile. It is taken to be always as "
                    "quick as it was at best."
                )
            yield Worker(offer.place, offer.board, offer.link_us, slowdown, faults)


def _was_quicker(
    name: str, slowdown: float, faults: tuple[Fault, ...], seen: Mapping[str, float]
) -> bool:
    """As a worker can be in a what-if, which plays the speeds that a real one was seen to have."""
    for fault in faults:
        slowdown *= min(fault.factor, 1) if fault.kind == "slow" else 1
    return seen.get(name, slowdown) < _SPEED_ROUNDING * slowdown


def may_decide_late(reader: Reader, scenario: Scenario) -> bool:
    """The policy is asked by 20 % of a frame, and must have answered by 30 %."""
    if reader.meta["clock"] == "wall" or scenario.decision_s == "measured":
        return True
    return (scenario.decision_s or 0) >= 0.099 * scenario.frame_s
