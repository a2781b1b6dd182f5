"""What a new user does: the tutorial in a fresh copy, and then a wheel, with no extras."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def shell(script, folder):
    env = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    words = ["bash", "-euc", script]
    env |= {"PYTHON": sys.executable, "PIP_COMPILE": "false"}  # most modules are never imported
    done = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_tutorial_runs_in_a_fresh_copy_and_a_wheel_runs_elsewhere(tmp_path):
    if not shutil.which("make"):
        pytest.skip("needs the program make")
    copy = tmp_path / "copy"
    # numba's cache goes along with both installations. `make test` has just compiled from nothing.
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "runs", "*.pyc"))
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    said = shell("".join(blocks), copy)
    assert all(words in said for words in ("wall clock", "0 mismatches", "modelled what-if"))
    assert "mine.py:StrongLinks" in (copy / "runs/figure/plots.html").read_text()
    assert (copy / "runs/policies.pdf").read_bytes().startswith(b"%PDF")

    script = """
        "$PYTHON" -m build --wheel --outdir dist copy >&2
        copy/.venv/bin/pip install --quiet --no-deps --force-reinstall dist/*.whl
        site=$(echo "$PWD"/copy/.venv/lib/python*/site-packages)
        (cd copy/gateway
            find edgerig_gateway -name '*.py' -exec touch -c -r {} "$site"/{} ';'
            find edgerig_gateway -name '*.nb[ic]' -exec cp -p --parents {} "$site" ';')
        rm -r copy/{protocol,device_agent,datasets,gateway,trainer,testbed}
        if copy/.venv/bin/pip show --quiet torch; then exit 1; fi
        copy/.venv/bin/edgerig run --frames 3 --set forecast.method=model --out a.db >&2
        copy/.venv/bin/edgerig export a.db --artifact --out artifact >&2
        copy/.venv/bin/edgerig report a.db --json
    """
    assert json.loads(shell(script, tmp_path))["frames"] == 3


def test_every_link_in_the_docs_leads_to_a_file_and_a_heading():
    links = 0
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for file, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]+))?\)", page.read_text()):
            links += 1
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}
                assert anchor in slugs, f"{page.name}: {file}#{anchor}"
    assert links > 20
