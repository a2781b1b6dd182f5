"""Renews images/report.png, the top of a report. It needs the program chromium.

python docs/screenshot.py
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import edgerig
from edgerig.pages.report.page import write_report

IMAGE = Path(__file__).parent / "images" / "report.png"
WIDTH = 1280
SCENARIO = {
    "frames": 120,
    "fault": [
        {"kind": "slow", "target": "fog-*", "at_s": 30, "for_s": 25},
        {"kind": "crash", "target": "dev-03", "at_s": 85},
    ],
}

if __name__ == "__main__":
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        run = edgerig.run(SCENARIO, clock="virtual", out=Path(folder, "faults.db"))
        report = Path(folder, "report.html")
        write_report(run.path, report)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 900})
        page.goto(report.as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        height = page.locator("#on-tasks-and-decisions").bounding_box()["y"]
        top = {"x": 0, "y": 0, "width": WIDTH, "height": height}
        page.screenshot(path=IMAGE, full_page=True, clip=top)
