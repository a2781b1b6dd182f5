"""The example scenarios. Each is a folder with a scenario.toml and the files that it names."""

from pathlib import Path

from edgerig_protocol.errors import InputError

EXAMPLES = ("busy-fog", "weak-links", "solar", "bursts", "mixed", "walkers")


def example(name: str) -> Path:
    """The scenario file of an example, such as "busy-fog", to give to `run` or `compare`."""
    folder = name.strip().lower()
    if folder not in EXAMPLES:
        raise InputError(f"there is no example {name!r:.60}; use one of {', '.join(EXAMPLES)}")
    return Path(__file__).parent / folder / "scenario.toml"
