"""The report in Chromium. `visit` fails a test on a console error or an outside request."""

import re
from xml.etree import ElementTree

import pandas as pd
import pytest
from calm_fleet import CALM
from sample_runs import FILE_MARKUP, FORMULA, MARKUP

import edgerig
from edgerig.experiments.document import Document
from edgerig.pages.report import bins
from edgerig.pages.report.page import write_report
from edgerig.pages.writer import write_document
from edgerig_protocol import wire
from edgerig_protocol.errors import InputError
from edgerig_protocol.machine import Malformed
from edgerig_protocol.messages import Show

CHARTS = (
    "deadlines response-over-time met-by-signal offloading outcomes responses gap slots airtime "
    "link-rates delivery decision-time work-by-device energy-by-device energy backlog signal "
    "true-signal probabilities workers forecast faults"
)
OVERFLOWING = """[...document.querySelectorAll(".view")].filter((view) =>
    [...view.querySelectorAll("table, td, .main-svg")].some((part) =>
        part.getBoundingClientRect().right > view.getBoundingClientRect().right)
).map((view) => view.id)"""


@pytest.fixture
def opened(visit, tmp_path):
    def open_report(recording):
        write_report(recording, tmp_path / "report.html")
        page = visit((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    return open_report


def saved_svg(page, view):
    with page.expect_download() as download:
        page.click(f"#{view} header button")
    return download.value.suggested_filename, ElementTree.parse(download.value.path()).getroot()


def table(page, view):
    headings = page.locator(f"#{view} th").all_text_contents()
    rows = (
        row.locator("td").all_text_contents() for row in page.locator(f"#{view} tbody tr").all()
    )
    return {cells[0]: dict(zip(headings, cells, strict=True)) for cells in rows}


def hovered(page, view, part, across=0.5):
    page.locator(f"#{view}").scroll_into_view_if_needed()
    box = page.locator(part).bounding_box()
    page.mouse.move(box["x"] + across * box["width"], box["y"] + 0.6 * box["height"])
    page.wait_for_selector(f"#{view} .hoverlayer text", state="attached")
    return page.text_content(f"#{view} .hoverlayer")


def test_a_reader_sees_every_chart_and_can_choose_sort_and_save(opened, eventful):
    page = opened(eventful.path)
    drawn = page.eval_on_selector_all(
        ".view:has(.trace, .hm image)", "views => views.map(view => view.id)"
    )
    assert drawn == CHARTS.split()
    assert page.inner_text("#health .caption").startswith("No data.")

    page.select_option("#offloading select", "Airtime")
    page.wait_for_selector("#offloading :text('Share of the frame (%)')")
    for view, name, texts in (
        (
            "offloading",
            "offloading-airtime.svg",
            {"Who offloaded when: Airtime", "Fault 2. fog-1 crashed"},
        ),
        ("responses", "responses.svg", {"Response times", "Response time (ms)"}),
    ):
        saved_as, svg = saved_svg(page, view)
        assert (saved_as, texts - set(svg.itertext())) == (name, set())

    page.click("#per-device th button:text-is('Tasks')")
    counts = eventful.tasks.groupby("device").size()
    names = page.locator("#per-device td:first-child").all_inner_texts()
    assert [counts[name] for name in names] == sorted(counts)

    page.hover("#gap .plot")
    assert page.locator(".modebar-btn, form, a:not([href^='#'])").count() == 0

    # What the page is like while it is printed, before it has had any time to draw.
    printed = page.evaluate(f"dispatchEvent(new Event('beforeprint')), {OVERFLOWING}")
    assert printed == []
    assert page.evaluate("document.body.offsetWidth") <= (210 - 2 * 12) / 25.4 * 96  # A4, in pixels
    assert page.evaluate(
        "[...document.querySelectorAll('.rows')].every(e => e.scrollHeight <= e.clientHeight)"
    )
    page.evaluate("dispatchEvent(new Event('afterprint'))")

    page.set_viewport_size({"width": 360, "height": 800})
    page.wait_for_selector("#faults .main-svg[width^='3']")
    page.wait_for_selector("#per-device .stacked")
    assert page.evaluate(OVERFLOWING) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_reader_learns_when_each_fault_began_and_what_it_cost(opened, faulty, monkeypatch):
    monkeypatch.setattr(bins, "MOST_BINS", 12)
    page = opened(faulty.path)
    slow, crash, _, reboot, _ = page.locator("#fault-costs li").all_inner_texts()
    assert "dev-01 crashed, from 20 s (frame 20) to the last frame" in crash
    assert "100.0 % before, 0.0 % during." in crash
    assert int(re.search(r"cost about (\d+)", crash)[1]) == pytest.approx(2 * 40, abs=2)  # at 2 Hz
    assert "from 30 s (frame 30) to 38 s" in reboot
    assert "dev-04 ran 3 times slower, from 0 s (frame 0) to 10 s" in slow
    during_ms, after_ms = map(int, re.search(r"(\d+) ms during, (\d+) ms after", slow).groups())
    assert during_ms == pytest.approx(3 * after_ms, rel=0.25)
    assert table(page, "per-device")["dev-01"]["Deadlines met (%)"].startswith(("32.", "33."))

    for view in ("deadlines", "outcomes", "backlog", "workers"):
        area = page.locator(f"#{view} .nsewdrag").bounding_box()
        bar = page.locator(
            f"#{view} .shapelayer g:has(text:text-matches('^4')) path"
        ).bounding_box()
        edges_s = [
            60 * (x - area["x"]) / area["width"] for x in (bar["x"], bar["x"] + bar["width"])
        ]
        assert edges_s == pytest.approx([30, 38], abs=0.3), view

    assert "from 30 s (frame 30) to 38 s" in hovered(page, "faults", "#faults .point >> nth=3")
    for view in ("deadlines", "backlog"):
        assert "Frames 20 to 24" in hovered(page, view, f"#{view} .nsewdrag", across=22.5 / 60)


def test_a_reader_learns_which_device_fared_worst_and_why(opened, tmp_path):
    (tick,) = CALM["task_kind"]
    far = {"name": "far", "rssi_dbm": -88, "income_w": 0.002}
    keys = {"devices": 4, "frames": 20, "device": [far], "task_kind": [tick | {"cycles": 2e8}]}
    keys |= {"policy": "all-local", "energy": {"income_w": 5, "capacity_j": 1}}
    keys["channel"] = {"shadowing_db": 0}
    run = edgerig.run(keys, clock="virtual", out=tmp_path / "a.db")
    page = opened(run.path)
    verdict = page.inner_text("#worst-devices li >> nth=0")
    assert verdict.startswith("far fared worst")
    for cause in ("waited on the device", "signal was weak", "lacked the energy to compute"):
        assert cause in verdict
    rows = table(page, "per-device")
    assert next(iter(rows)) == "far"
    assert float(rows["far"]["Mean RSSI (dBm)"]) == pytest.approx(-88, abs=3)
    assert int(rows["far"]["Short of energy (%)"]) > 75
    dropped = len(run.tasks.query("device == 'far' and outcome == 'deadline'"))
    assert rows.pop("far")["Missed tasks"] == f"{dropped} deadline"
    assert {row["Short of energy (%)"] for row in rows.values()} == {"0"}


def test_means_with_intervals_are_sorted_by_value(visit, tmp_path):
    rising = ["-17.1 ± 3.2", "-5.7 ± 2.1", "0.906 ± 0.019", "0.94 ± 0.01", "+91 ± 54"]
    means = pd.DataFrame({"Mean": sorted(rising)})
    write_document(tmp_path / "a.html", Document("", "", {"Means": means}, []))
    page = visit((tmp_path / "a.html").as_uri())
    page.click("#means th button")
    assert page.locator("#means td").all_text_contents() == rising


def test_hostile_text_stays_text(opened, hostile):
    page = opened(hostile)
    assert page.locator("img, main a").count() == 0
    assert page.locator("script").count() == 3
    assert page.text_content("h1").startswith(f"{FILE_MARKUP}.py:Alternate and automata on =<img")
    assert page.text_content("#subtitle").startswith(f"{FILE_MARKUP}.db")
    assert {row["Board"] for row in table(page, "per-device").values()} == {MARKUP, FORMULA}
    assert page.locator("#fault-log td:nth-child(4)").all_text_contents() == [FORMULA, MARKUP]
    assert MARKUP in page.locator("#faults .ytick text").all_text_contents()
    assert MARKUP in saved_svg(page, "faults")[1].itertext()


@pytest.mark.parametrize("name", ["<script>", "=1+1", "a/#", "+", "-1", "@a", "a\n"])
def test_a_hostile_device_name_is_refused_by_the_scenario_and_the_wire(name, tmp_path):
    with pytest.raises(InputError, match="a letter or digit first"):
        edgerig.run({"device": [{"name": name}]}, clock="virtual", out=tmp_path / "a.db")
    received = wire.decode(f"edgerig/lab/device/{name}/up/hello", wire.encode(Show(1)))
    assert received == Malformed("", "a topic with no valid sender")
