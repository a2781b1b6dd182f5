"""From the names in a scenario to the gateway's policy, dispatcher and forecaster."""

import inspect
import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from edgerig.plugins.adapters import PluginDispatcher
from edgerig.plugins.dispatchers import configured_dispatcher
from edgerig.plugins.extras import require_torch
from edgerig.plugins.forecasters import make_provisioner
from edgerig.plugins.options import make_with_options, option_names, typed_options
from edgerig.plugins.policies import ONLINE_NAMES, configured_policy, make_policy
from edgerig.running.compiling import announce_compiling
from edgerig.running.settings import fog_queue_settings
from edgerig.running.training_problems import fleet_problems
from edgerig.scenario.definition import Scenario
from edgerig.world.fleet import Fleet
from edgerig_gateway.algorithms import Algorithms
from edgerig_gateway.models.file import parse_model, read_model
from edgerig_gateway.models.swaps import ModelUser
from edgerig_gateway.offloading.contract import Policy
from edgerig_gateway.offloading.irao import KIND, Irao
from edgerig_gateway.offloading.reference import reference_solver
from edgerig_gateway.offloading.swappable_irao import SwappableIrao
from edgerig_gateway.offloading.whole_tasks import load_whole_tasks
from edgerig_gateway.registry import DISPATCHERS, POLICIES, check_fleet
from edgerig_protocol.errors import InputError
from edgerig_protocol.messages import ModelKind
from edgerig_protocol.plugins import BUILT_IN_KERNEL, Kind, is_plugin, load_plugin, names_a_file

log = logging.getLogger(__name__)

PRETRAINED = "fleet-policy"  # the kind of model that an online learner starts from
_FRESH_FRAMES = 2_000  # twice an online learner's memory; its training goes round them


@dataclass
class Assembly:
    algorithms: Algorithms
    policy: str
    dispatcher: str
    plugins: dict[str, dict[str, str]]  # name and sha256, by kind
    pretrained: bytes | None  # the model that an online learner starts from


def assemble(
    scenario: Scenario,
    fleet: Fleet,
    objects: Mapping[Kind, Any] | None = None,
    models: Mapping[str, bytes] | None = None,
) -> Assembly:
    """A user's `objects` and a recording's `models` override what the scenario names."""
    announce_compiling()
    objects, models = dict(objects or {}), models or {}
    plugins = plugins_of(scenario, objects)
    names: dict[Kind, str] = {"policy": scenario.policy, "dispatcher": scenario.dispatcher}
    options = {"policy": scenario.policy_options, "dispatcher": scenario.dispatcher_options}
    for kind, name in names.items():
        if kind in plugins:
            given = objects[kind] if kind in objects else load_plugin(name, kind).cls
            objects[kind] = make_with_options(
                kind, plugins[kind]["name"], given, options[kind], scenario.seed
            )
    policy = plugins["policy"]["name"] if "policy" in objects else POLICIES.resolve(scenario.policy)
    if scenario.policy_model and not (policy == "irao" or policy in ONLINE_NAMES):
        raise InputError(f"the policy {policy} uses no model; leave out policy_model")
    check_fleet(policy, scenario.devices)
    reference_solver()  # loads the compiled search before the first frame
    load_whole_tasks()
    if "dispatcher" in objects:
        dispatcher: Any = PluginDispatcher(objects["dispatcher"])
        dispatcher_label = plugins["dispatcher"]["name"]
    else:
        dispatcher_label = DISPATCHERS.resolve(scenario.dispatcher)
        dispatcher = configured_dispatcher(
            dispatcher_label, scenario.dispatcher_options, scenario.seed, scenario.dispatch
        )

    users: dict[ModelKind, ModelUser[Any]] = {}
    forecast = models.get("forecast")
    provisioner, forecaster = make_provisioner(
        scenario,
        {device.name: device.feed for device in fleet.devices},
        parse_model(forecast, "the recorded forecast model", "forecast") if forecast else None,
    )
    if forecaster:
        users["forecast"] = forecaster
    frame_policy: Policy
    pretrained = None
    if "policy" in objects:
        make_policy("all-local")  # loads the compiled slicing before the first frame
        frame_policy = objects["policy"]
    elif policy == "irao":
        frame_policy = users["policy"] = _irao(scenario, models.get("policy"))
    elif policy in ONLINE_NAMES:
        frame_policy, pretrained = _online(policy, scenario, fleet, models.get(PRETRAINED))
    else:
        frame_policy = configured_policy(policy, scenario.policy_options, scenario.seed)
    method = Path(scenario.forecast.method).name
    algorithms = Algorithms(
        frame_policy, dispatcher, fog_queue_settings(scenario), provisioner, method, users
    )
    return Assembly(algorithms, policy, dispatcher_label, plugins, pretrained)


def plugins_of(scenario: Scenario, objects: Mapping[Kind, Any]) -> dict[str, dict[str, str]]:
    """The name and hash of each plug-in. This loads them, so a faulty one is refused at once."""
    named: list[tuple[str, Kind, str]] = []
    if _is_plugin(scenario.policy, "policy", POLICIES):
        named.append(("policy", "policy", scenario.policy))
    if _is_plugin(scenario.dispatcher, "dispatcher", DISPATCHERS):
        named.append(("dispatcher", "dispatcher", scenario.dispatcher))
    if names_a_file(scenario.forecast.method):
        named.append(("forecaster", "forecaster", scenario.forecast.method))
    if scenario.tasks.kernel != BUILT_IN_KERNEL:
        named.append(("kernel", "kernel", scenario.tasks.kernel))
    named += [
        (f"kernel {keys.name}", "kernel", keys.kernel)
        for keys in scenario.task_kind
        if keys.repeats and keys.kernel != BUILT_IN_KERNEL
    ]
    named += [(f"probe {keys.name}", "probe", keys.probe) for keys in scenario.device if keys.probe]
    plugins = {}
    for key, kind, name in named:
        if kind not in objects:
            plugin = load_plugin(name, kind)
            plugins[key] = {"name": plugin.name, "sha256": plugin.sha256}
    for kind, given in objects.items():
        cls = given if inspect.isclass(given) else type(given)
        plugins[kind] = {"name": cls.__name__, "sha256": ""}
    return plugins


def _is_plugin(name: str, kind: Kind, built_in: Collection[str]) -> bool:
    return name.strip().lower() not in built_in and is_plugin(name, kind)


def _irao(scenario: Scenario, recorded: bytes | None) -> SwappableIrao:
    known = option_names(SwappableIrao, ("irao",))
    options: dict[str, Any] = typed_options(
        "policy", "irao", SwappableIrao, scenario.policy_options, known
    )
    if recorded:
        return SwappableIrao(Irao(parse_model(recorded, "the recorded model", KIND)), **options)
    path = Path(scenario.policy_model) if scenario.policy_model else None
    return SwappableIrao(Irao(path), **options)


def _online(
    name: str, scenario: Scenario, fleet: Fleet, start: bytes | None
) -> tuple[Policy, bytes]:
    """The learner always starts from a file, which the recording keeps for replay."""
    require_torch(f"the policy {name}")
    from edgerig_trainer.online import TRAINING_FRAMES, OnlineIrao

    if start is None and scenario.policy_model:
        start = read_model(Path(scenario.policy_model), PRETRAINED).content
    if start is None:
        log.info("Pre-training %s on %d frames of this fleet", name, TRAINING_FRAMES)
        learner = cast(OnlineIrao, configured_policy(name, scenario.policy_options, scenario.seed))
        fresh = islice(fleet_problems(scenario, fleet, other_days=True), _FRESH_FRAMES)
        learner.pretrain(islice(cycle(fresh), TRAINING_FRAMES))
        start = learner.export()
    with TemporaryDirectory() as folder:
        path = Path(folder, "start.tflite")
        path.write_bytes(start)
        return configured_policy(name, scenario.policy_options, scenario.seed, path), start
