"""`edgerig agent` and `edgerig worker`: run this machine as one member, or emulate several."""

import secrets
import socket
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from typing import Literal

from edgerig.lab.folder import Lab, external_by_name
from edgerig.lab.inventory import ProbeKeys
from edgerig.lab.workloads import device_plan, worker_plan
from edgerig.running.processes.child import allow_many_sockets
from edgerig.running.processes.garbage_collector import short_collections
from edgerig.scenario.definition import Scenario
from edgerig.scenario.keys import validate
from edgerig.scenario.members import WorkerKeys
from edgerig.world.fleet import build_fleet, build_workers
from edgerig.world.members import Member, machine_of
from edgerig_agent.service.device import serve_device
from edgerig_agent.service.lifetime import join, say
from edgerig_agent.service.worker import serve_worker
from edgerig_agent.tasks.kernels import load_task_kernel
from edgerig_protocol.broker import Broker
from edgerig_protocol.errors import InputError
from edgerig_protocol.jobs import Inline
from edgerig_protocol.systems import require_linux
from edgerig_protocol.wall import WallDriver
from edgerig_protocol.wire import NAME, NAME_RULE


@dataclass(frozen=True)
class Request:
    role: Literal["device", "worker"]
    scenario: Scenario
    patterns: Sequence[str]
    emulate: bool
    stay: bool
    probes: Mapping[str, object]  # these override the inventory's


def chosen_names(request: Request, user: str | None) -> list[str]:
    """The members to run. `user` is the user name in the broker's URL."""
    listed, patterns = external_by_name(request.scenario, request.role), request.patterns
    if not patterns and request.emulate:
        patterns = [user if user in listed else "*"]
    elif not patterns:
        real = [name for name, external in listed.items() if external]
        own = real[0] if len(real) == 1 else socket.gethostname().partition(".")[0]
        patterns = [user or own]
    names: list[str] = []
    for pattern in patterns:
        found = [name for name in listed if fnmatchcase(name, pattern)]
        if request.emulate:  # a pattern must not take a real board's place by accident
            found = [name for name in found if not listed[name]] or found * bool(request.patterns)
        if not found and not NAME.fullmatch(pattern):
            if not set(pattern) & set("*?["):
                raise InputError(f"{pattern!r} cannot name a {request.role}; {NAME_RULE}")
            known = ", ".join(list(listed)[:6]) + "…" * (len(listed) > 6)
            raise InputError(
                f"--name {pattern!r} matches no name in the scenario, which has {known or 'none'}"
                if request.patterns
                else f"the scenario has no {request.role} to emulate; choose one with --name"
            )
        names += found or [pattern]
    names = list(dict.fromkeys(names))
    if len(names) > 1 and not request.emulate:
        raise InputError(f"this machine can be only one {request.role}; name one, or add --emulate")
    if request.role == "device" and not request.emulate:
        require_linux("a real device", "add --emulate, or run this on the board")
    return names


def serve(request: Request, names: list[str], broker: Broker, rig: str, lab: Lab | None) -> None:
    """A name that the scenario lacks joins as a guest."""
    if request.emulate:
        return _emulate(request, names, broker, rig)
    name, broker = names[0], broker.login_of(names[0])
    listed = name in external_by_name(request.scenario, request.role)
    scenario, original = (request.scenario, name) if listed else _as_guest(request, name)
    if request.role == "worker":
        return serve_worker(worker_plan(scenario, name), broker, rig, request.stay)
    host = lab.inventory.members.get(name) if lab else None
    wired = host.model_dump(include=set(ProbeKeys.model_fields)) if host else {}
    probes = validate(ProbeKeys, wired, request.probes).settings()
    plan = device_plan(scenario, build_fleet(scenario), original, probes)
    serve_device(replace(plan, name=name), broker, rig, request.stay)


def _as_guest(request: Request, name: str) -> tuple[Scenario, str]:
    """A scenario, and the member of it whose settings the guest copies."""
    if request.role == "worker":
        say(f"{name} is not in the scenario, so it joins as a fog worker with the default keys")
        keys = WorkerKeys.model_validate({"name": name})
        return request.scenario.model_copy(update={"worker": (keys,), "fault": ()}), name
    scenario = request.scenario.model_copy(update={"device": (), "fault": ()})
    original = scenario.all_devices()[zlib.crc32(name.encode()) % scenario.devices].name
    say(f"{name} is not in the scenario, so it joins with the load of a default {original}")
    return scenario, original


def _members(scenario: Scenario, role: str) -> dict[str, Member]:
    members = build_fleet(scenario).devices if role == "device" else build_workers(scenario)
    return {member.name: member for member in members}


def _emulate(request: Request, names: list[str], broker: Broker, rig: str) -> None:
    listed = _members(request.scenario, request.role)
    members = [listed[name] for name in names if name in listed]
    for name in [name for name in names if name not in listed]:
        scenario, original = _as_guest(request, name)
        members.append(replace(_members(scenario, request.role)[original], name=name))
    allow_many_sockets()
    load, seed = cache(load_task_kernel), request.scenario.seed
    while True:
        driver, boot = WallDriver(Inline()), secrets.randbits(31)
        for member in members:
            machine = machine_of(member, load, seed, boot)
            driver.add(machine, join(broker.login_of(member.name), rig, member.peer))
        say(f"Emulating {len(members)} on {broker}, rig {rig}")
        with short_collections(len(members)):
            driver.run()
        if not request.stay:
            return
