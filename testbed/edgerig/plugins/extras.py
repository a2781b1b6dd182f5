"""Optional dependencies, and the line that installs each."""

from importlib.util import find_spec

from edgerig_protocol.errors import InputError


def require(module: str, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise InputError(
            f"{purpose} needs {module}; in edgerig's folder run: pip install '.[{extra}]'. "
            f"If you installed from a wheel or a git URL, do so again with the extra [{extra}]"
        )


def require_torch(purpose: str) -> None:
    """Call before importing `edgerig_trainer`."""
    require("torch", "train", purpose)
