"""The words on a figure: the user's own, or else those of the catalogue and the scenario."""

from collections.abc import Iterable, Mapping

from edgerig.analysis.metrics.catalogue import Metric
from edgerig.analysis.wording import first_of
from edgerig_protocol.errors import InputError

METHOD_KEYS = ("method", "source", "policy", "dispatcher", "forecast.method")  # values are names

# A scenario's key ends in its unit.
_UNITS = {
    "s": "s",
    "hz": "Hz",
    "w": "W",
    "j": "J",
    "m": "m",
    "mps": "m/s",
    "db": "dB",
    "dbm": "dBm",
    "bps": "bit/s",
    "bytes": "bytes",
    "mb": "MB",
}
_PLAINER = {
    "channel.airtime": ("Airtime", "share of a frame"),
    "channel.other_load": ("Other networks' load", "share of the airtime"),
    "frame_s": ("Frame length", "s"),
    "tasks.deadline_s": ("Deadline", "s"),
    "tasks.repeat": ("Kernel repeats in a task", ""),
}
_UNSAID = ("task_kind", "policy_options", "dispatcher_options")


class Labels:
    """`given` maps names to labels, or is a list of NAME=LABEL. Both may hold an equals sign."""

    def __init__(self, given: Mapping[str, str] | Iterable[str] | None = None) -> None:
        if isinstance(given, Mapping):
            self._given = {f"{name}={label}": str(name) for name, label in given.items()}
        else:  # where the name ends shows only when a name is asked for
            self._given = dict.fromkeys([given] if isinstance(given, str) else given or (), "")
        self._unused = dict.fromkeys(self._given)
        self._known: dict[str, None] = {}

    def of(self, *names: str, default: str | None = None) -> str:
        """The user's label for any of the names of one thing."""
        self._known[names[0]] = None
        for name in names:
            for word, named in self._given.items():
                if word.startswith(f"{name}=") and named in (name, ""):
                    self._unused.pop(word, None)
                    return word.removeprefix(f"{name}=")
        return names[0] if default is None else default

    def metric(self, metric: Metric) -> str:
        return self.of(metric.key, default=metric.heading)

    def key(self, key: str) -> str:
        words, unit = _words_and_unit(key)
        return self.of(key, default=f"{words} ({unit})" if unit else words)

    def value(self, key: str, value: str) -> str:
        if key in METHOD_KEYS:
            return self.of(value, f"{key}={value}")
        words, unit = _words_and_unit(key)
        return self.of(f"{key}={value}", default=f"{words}: {value} {unit}".strip())

    def check_all_used(self) -> None:
        if unused := list(self._unused):
            raise InputError(
                f"the label {unused[0]!r} names nothing in the figure; write NAME=LABEL, where "
                f"NAME is one of {first_of(list(self._known), 20)}"
            )


def distinct(labels: list[str]) -> list[str]:
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise InputError(f"two methods have the label {twice[0]!r}; give each its own")
    return labels


def _words_and_unit(key: str) -> tuple[str, str]:
    if key in _PLAINER:
        return _PLAINER[key]
    *words, last = " ".join(p for p in key.split(".") if p not in _UNSAID or p == key).split("_")
    unit = _UNITS.get(last, "") if words else ""
    text = " ".join(words if unit else [*words, last])
    return text[:1].upper() + text[1:], unit
