"""Every built-in policy, dispatcher and forecaster, by name. Each is imported when it is made.

Help text, scenario comments, fleet limits and the manual's tables all come from here.
"""

import difflib
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from edgerig_protocol.errors import InputError


@dataclass(frozen=True)
class Method:
    target: str | None  # module:class, or None where there is nothing to make
    description: str
    keywords: Mapping[str, object] = field(default_factory=dict)
    most_devices: int | None = None  # where its work grows much faster than the fleet
    learns_online: bool = False  # and so needs torch
    solves: bool = True  # a policy that needs only a frame's problem, so `solve` can run it

    def load(self) -> Any:
        """Its class."""
        return pkgutil.resolve_name(self.target or "")


class Registry(dict[str, Method]):
    """The methods of one kind."""

    def __init__(self, kind: str, default: str, methods: Mapping[str, Method]) -> None:
        super().__init__(methods)
        self.kind, self.default = kind, default

    def resolve(self, name: str) -> str:
        """The registered name that a user means by `name`."""
        known = name.strip().lower()
        if known in self:
            return known
        guesses = difflib.get_close_matches(known[:100], self, n=1)
        advice = f"did you mean {guesses[0]!r}?" if guesses else f"use one of {', '.join(self)}"
        raise InputError(f"unknown {self.kind} {name!r}; {advice}")

    def make(self, name: str, offered: Mapping[str, object], **keywords: object) -> Any:
        """It is given all of `keywords`, and those of `offered` that its constructor names."""
        method = self[self.resolve(name)]
        if method.target is None:
            return None
        maker = method.load()
        taken = {key: offered[key] for key in inspect.signature(maker).parameters if key in offered}
        return maker(**{**taken, **method.keywords, **keywords})

    def choices(self) -> str:
        """The names as a phrase, for help text and scenario comments."""
        return ", ".join(f"{name} (the default)" if name == self.default else name for name in self)

    def table_rows(self) -> str:
        """The names and descriptions as Markdown, for the manual."""
        rows = ""
        for name, method in self.items():
            default = "The default. " if name == self.default else ""
            limit = f". At most {method.most_devices} devices" if method.most_devices else ""
            rows += f"| `{name}` | {default}{method.description}{limit} |\n"
        return rows


def _online(name: str, network: str) -> Method:
    """These slice up to N decisions in each of thousands of training frames."""
    description = f"The paper's IRAO with its {network}. It learns online, and needs torch"
    return Method("edgerig_trainer.online:OnlineIrao", description, {"name": name}, 300, True)


_OFFLOADING = "edgerig_gateway.offloading."
_POLICIES = {
    "irao": Method(
        _OFFLOADING + "irao:Irao",
        "Our variant of IRAO: a shipped int8 network that serves any fleet",
    ),
    "planner": Method(
        _OFFLOADING + "lookahead.planner:Planner",
        "A linear program over the next 32 frames, from the past and the forecast. It is slow, "
        "and `irao` imitates it",
        most_devices=300,
        solves=False,
    ),
    "irao-dnn": _online("irao-dnn", "plain DNN"),
    "irao-syn": _online("irao-syn", "SynDNN"),
    "irao-asy": _online("irao-asy", "AsyDNN"),
    "exact": Method(_OFFLOADING + "exact:Exact", "The optimum of each frame, with a proof"),
    "coordinate-descent": Method(
        _OFFLOADING + "baselines:CoordinateDescent",
        "From all-local, the best single switch until none helps",
        most_devices=300,  # it slices about N² decisions
    ),
    "exhaustive": Method(
        _OFFLOADING + "baselines:Exhaustive", "Tries all 2^N decisions", most_devices=16
    ),
    "lyapunov": Method(
        _OFFLOADING + "lyapunov:Lyapunov",
        "Drift plus penalty, over the task queues and the energy stores",
        solves=False,
    ),
    "earliest-deadline": Method(
        _OFFLOADING + "earliest_deadline:EarliestDeadline",
        "Greedy by deadline, while energy, airtime and the fog's room last",
        solves=False,
    ),
    "strongest-first": Method(
        _OFFLOADING + "strongest_first:StrongestFirst",
        "Devices offload in order of RSSI until the airtime is used",
    ),
    "all-offload": Method(_OFFLOADING + "baselines:AllOffload", "Every device offloads"),
    "all-local": Method(_OFFLOADING + "baselines:AllLocal", "No device offloads"),
    "random": Method(_OFFLOADING + "baselines:Random", "Each device tosses a coin"),
}

_DISPATCH = "edgerig_gateway.dispatch."
_DISPATCHERS = {
    "automata": Method(
        _DISPATCH + "automata:AutomataDispatcher",
        "By speeds and link delays that it learns from completions",
    ),
    "rala": Method(
        _DISPATCH + "rala:Rala",
        "As in the RALA paper (Enami and Akbari Torkestani, 2021), by advertised speeds",
    ),
    "earliest-finish": Method(
        _DISPATCH + "baselines:EarliestFinish",
        "Where it is predicted to end first, by learned or advertised speeds (`dispatch.speeds`)",
    ),
    "two-choices": Method(
        _DISPATCH + "baselines:TwoChoices", "On the less loaded of two random workers"
    ),
    "round-robin": Method(_DISPATCH + "baselines:RoundRobin", "In turn, among workers with room"),
    "random": Method(_DISPATCH + "baselines:AtRandom", "At random, among workers with room"),
    "bees": Method(_DISPATCH + "searches:Bees", "By a bees life search"),
    "ant-colony": Method(_DISPATCH + "searches:AntColony", "By an ant colony search"),
    "genetic": Method(_DISPATCH + "searches:Genetic", "By a genetic search"),
    "swarm": Method(_DISPATCH + "searches:Swarm", "By a particle swarm search"),
}

_FORECAST = "edgerig_gateway.forecast.methods:"
_FORECASTERS = {
    "none": Method(None, "Nothing: every worker stays awake"),
    "reactive": Method(None, "The load that has just been granted"),
    "persistence": Method(
        _FORECAST + "WindowForecaster", "The last window's arrivals", {"windows": 1}
    ),
    "moving-average": Method(
        _FORECAST + "WindowForecaster", "The mean arrivals of `forecast.history` windows"
    ),
    "model": Method(
        "edgerig_gateway.forecast.model_forecaster:ModelForecaster",
        "A CNN-BiLSTM, for each device and kind. The shipped one was trained on real arrivals",
    ),
    "oracle": Method(
        "edgerig.plugins.forecasters:Oracle", "The arrivals that will really come, from the trace"
    ),
}

POLICIES = Registry("policy", "irao", _POLICIES)
DISPATCHERS = Registry("dispatcher", "automata", _DISPATCHERS)
FORECASTERS = Registry("forecast.method", "model", _FORECASTERS)


def check_fleet(policy: str, devices: int) -> None:
    """Refuse a fleet that the named policy would take too long over."""
    most = POLICIES[policy].most_devices if policy in POLICIES else None
    if most and devices > most:
        raise InputError(
            f"the policy {policy} takes at most {most} devices, not {devices}; "
            "the policies exact and irao take a fleet of any size"
        )
