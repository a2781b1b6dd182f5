"""Installs this clone into the Python that runs it, and says why if that Python does not fit.

`make` runs it as: .venv/bin/python tools/install.py [EXTRA].
"""

import platform
import subprocess
import sys

OLDEST, NEWEST = (3, 11), (3, 14)
# Building these from source needs LLVM or Bazel, and fails with pages of errors.
WHEELS_ONLY = "--only-binary=numba,llvmlite,ai-edge-litert"


def misfit(version: tuple, system: str, machine: str) -> str:
    """Why installing may fail here, or nothing. A newer Python may have gained wheels by now."""
    oldest, newest, this = (".".join(map(str, each[:2])) for each in (OLDEST, NEWEST, version))
    remedy = f"Use Python {oldest} to {newest}: rm -rf .venv && make run PYTHON=python{newest}"
    if (system, machine) == ("darwin", "x86_64"):
        return (
            "LiteRT, which edgerig needs, has no wheel for Intel Macs. There, use Linux in a "
            "container or a virtual machine. On Apple silicon, use a Python built for arm64."
        )
    if version[:2] > NEWEST:
        return f"Python {this} is probably too new: numba or LiteRT has no wheel for it. {remedy}"
    return ""


def main() -> None:
    target = f".[{sys.argv[1]}]" if sys.argv[1:] else "."
    print("Installing edgerig and its dependencies", file=sys.stderr)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, WHEELS_ONLY, "--editable", target]):
        sys.exit(misfit(sys.version_info, sys.platform, platform.machine()) or 1)


if __name__ == "__main__":
    main()
