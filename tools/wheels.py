"""Checks that every dependency has a wheel, for each system and each Python. It installs nothing.

Run: python tools/wheels.py [PYTHON...]. It exits with 1 if a supported system lacks a wheel.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from install import NEWEST, OLDEST

PROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"
EXTRAS = "dashboard", "gym", "parquet", "sweep", "train"
SUPPORTED = {
    "Linux x86-64": "x86_64-manylinux_2_28",
    "Linux arm64": "aarch64-manylinux_2_28",
    "macOS arm64": "aarch64-apple-darwin",
    "Windows x86-64": "x86_64-pc-windows-msvc",
}
OTHERS = {"macOS x86-64": "x86_64-apple-darwin"}


def lacking(platform: str, python: str) -> str | None:
    """The first package with no wheel, or None."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", str(PROJECT)]
    command += ["--only-binary=:all:", "--python-platform", platform, "--python-version", python]
    command += [f"--extra={extra}" for extra in EXTRAS]
    env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8")
    if done.returncode == 0:
        return None
    if "No solution found" not in done.stderr:
        sys.exit(done.stderr)
    found = re.search(r"Because (?:only the following versions of )?([\w-]+)", done.stderr)
    return found[1] if found else done.stderr


def main() -> int:
    pythons = sys.argv[1:] or [f"3.{minor}" for minor in range(OLDEST[1], NEWEST[1] + 1)]
    failed = False
    for system, platform in (SUPPORTED | OTHERS).items():
        for python in pythons:
            package = lacking(platform, python)
            print(f"{system:15} Python {python}  {f'no wheel: {package}' if package else 'all'}")
            failed |= bool(package) and system in SUPPORTED
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
