"""What a comparison ran on, in words for its title, its captions and its notes."""

from collections.abc import Iterator

from edgerig.analysis.faults.spans import fault_label
from edgerig.analysis.wording import first_of
from edgerig.experiments.metrics import Row
from edgerig.scenario.definition import Scenario
from edgerig.scenario.members import FaultKeys


def setting(run: Row, scenario: Scenario | None = None, warm_up: int = 0) -> str:
    """The `scenario` is that of a whole run, with its warm-up."""
    parts = [
        _count(run["devices"], "device"),
        f"{_count(run['frames'], 'frame')} of {run['frame_s']:g} s"
        + f" after {warm_up} of warm-up" * bool(warm_up),
        f"{run['workload']} workload",
    ]
    if scenario:
        if scenario.access_point:
            parts.append(_count(len(scenario.access_point), "access point"))
        if scenario.mobility.model != "none":
            parts.append(f"{scenario.mobility.model} mobility")
        if faults := _staged(scenario):
            parts.append(_count(len(faults), "staged fault"))
    return ", ".join(parts)


def fault_note(scenario: Scenario) -> Iterator[str]:
    if faults := [_described(fault, scenario) for fault in _staged(scenario)]:
        yield f"Faults that the scenario stages in every run: {first_of(faults)}."


def _staged(scenario: Scenario) -> list[FaultKeys]:
    return [fault for fault in scenario.fault if fault.at_s < _end_s(scenario)]


def _described(fault: FaultKeys, scenario: Scenario) -> str:
    label = fault_label(fault.kind, ["all members" if fault.target == "*" else fault.target], fault)
    if fault.until_s is None or fault.until_s >= _end_s(scenario):
        return f"{label} ({fault.at_s:g} s to the end)"
    return f"{label} ({fault.at_s:g} to {fault.until_s:g} s)"


def _end_s(scenario: Scenario) -> float:
    return scenario.frames * scenario.frame_s


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
