"""The dashboard in a real browser, while frames and series are being added."""

import re
import signal

import psutil
import pytest
from fake_board import fake_board
from growing import get, samples
from loopback_lab import EDGERIG, free_port, make_lab, program, until

import edgerig
from edgerig.pages.dashboard import watch

FRAME_AXIS = "document.querySelector('#outcomes .plot').layout.xaxis.range"


def says(page, pattern):
    """Waits until the status line matches, and returns the match."""
    script = "p => document.getElementById('state').textContent.replace(/\\s/g, ' ').match(p)"
    return page.wait_for_function(script, arg=pattern, polling=50).json_value()


def advance(page, growing, frames):
    """Adds frames, and waits until the charts in view are drawn with them."""
    drawn = int(page.get_attribute("body", "data-drawn") or 0)
    growing.grow_to(frames)
    page.wait_for_selector(f"body[data-drawn='{drawn + 1}']")


def drawn_plot(page, card):
    """Scrolls to a chart, since only those in view are drawn."""
    page.eval_on_selector(f"#{card}", "card => card.scrollIntoView({block: 'center'})")
    page.wait_for_function("name => cards.get(name).inSight && !cards.get(name).stale", arg=card)
    return page.locator(f"#{card} .plot")


def series(page, card):
    """Whether each series of a chart is shown."""
    script = "plot => Object.fromEntries(plot.data.map(t => [t.name, t.visible !== 'legendonly']))"
    return page.eval_on_selector(f"#{card} .plot", script)


def address(run):
    return re.search(r"Dashboard (\S+)\n", run.says("Dashboard http").said)[1]


def test_a_zoom_a_hidden_series_and_a_chosen_frame_outlast_refreshes(url, visit, growing):
    page = visit(url)
    advance(page, growing, 3)
    page.eval_on_selector("#outcomes", "card => card.scrollIntoView()")
    place = page.locator("#outcomes").bounding_box()["y"]
    assert page.locator("#fault-costs").count() == 0
    advance(page, growing, 40)
    assert page.locator("#fault-costs").bounding_box()["y"] < place  # a new card, above
    assert page.locator("#outcomes").bounding_box()["y"] == pytest.approx(place, abs=2)
    chosen = page.locator("#slots option").nth(3).inner_text()
    page.select_option("#slots select", chosen)
    slots = drawn_plot(page, "slots").evaluate("plot => plot.data[0].x")
    drawn_plot(page, "outcomes")
    page.locator("#outcomes .legend .traces", has_text="dropped").click()
    page.wait_for_selector("#outcomes .legend .traces[style*='opacity: 0.5']")
    assert "cloud" not in series(page, "outcomes")
    area = page.locator("#outcomes .nsewdrag").bounding_box()
    left, middle = area["x"], area["y"] + area["height"] / 2
    page.mouse.move(left + area["width"] * 13.5 / 40, middle)
    page.mouse.down()
    page.mouse.move(left + area["width"] * 34.5 / 40, middle, steps=3)
    advance(page, growing, 42)  # in the middle of the drag
    page.mouse.up()
    page.wait_for_selector("#outcomes button:text('Reset zoom')")

    advance(page, growing, 62)
    assert page.evaluate(FRAME_AXIS) == pytest.approx([13, 34], abs=0.2)
    shown = series(page, "outcomes")
    assert shown["cloud"]
    assert [name for name in shown if not shown[name]] == ["dropped"]

    # The server now sends frames 18 to 81, so only the page still has the zoomed ones.
    advance(page, growing, 82)
    assert page.evaluate(FRAME_AXIS) == pytest.approx([13, 34], abs=0.2)
    assert page.eval_on_selector("#outcomes .plot", "plot => plot.data[0].x.includes(13)")
    assert page.inner_text("#outcomes .follow").startswith("Paused")
    page.locator("#outcomes .nsewdrag").dblclick(force=True)
    page.wait_for_function(f"() => {FRAME_AXIS}.join() === '17.5,81.5'")
    assert not series(page, "outcomes")["dropped"]

    assert page.input_value("#slots select") == chosen
    assert drawn_plot(page, "slots").evaluate("plot => plot.data[0].x") == slots
    page.click("#slots .follow")
    assert page.input_value("#slots select") == "Frame 81"


def test_the_status_line_names_who_is_down_with_no_redraw(url, visit, growing, monkeypatch):
    monkeypatch.setattr(watch, "LEAST_REST_S", 3600)
    growing.grow_to(74)
    page = visit(url, width=390)
    page.wait_for_selector("body[data-drawn]")
    # The window is frames 10 to 73, and the gateway saw this in frame 5.
    assert page.locator("#fault-log tr", has_text=re.compile("^5dev-01rebooted")).count() == 1
    page.locator("#fault-log").scroll_into_view_if_needed()

    growing.grow_to(76)  # committed 1.5 s after dev-03 went down
    says(page, r"at frame 76 of 84.*Down: dev-03 since frame 75\.")
    assert page.locator("#state").bounding_box()["y"] == pytest.approx(0, abs=1)
    growing.grow_to(81)
    says(page, r"84\.Rebooted: dev-03.*\.Figures are \d+ s old, up to frame 73\.")
    assert page.get_attribute("body", "data-drawn") == "1"
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.linux
def test_the_page_reconnects_through_an_ssh_tunnel_that_was_cut(url, visit, growing, sshd, start):
    port, keys = free_port(), sshd.folder

    def tunnel():
        words = ["-v", "-N", "-F", keys / "config", "-i", keys / "user", "-o", "IdentitiesOnly=yes"]
        words += ["-o", f"UserKnownHostsFile={keys / 'known'}", "-o", "ExitOnForwardFailure=yes"]
        words += ["-L", f"127.0.0.1:{port}:{url.split('/')[2]}", f"ssh://{sshd.host}"]
        return start(program("ssh"), *words).says("Entering interactive session")

    first = tunnel()
    page = visit(f"http://localhost:{port}/", may_disconnect=True)
    says(page, "at frame 0 of 84")
    first.ends(signal.SIGKILL)
    says(page, r"^No connection for \d+ s")
    growing.grow_to(9)
    tunnel()
    says(page, "at frame 9 of 84.*up to frame 8")


@pytest.mark.wall
@pytest.mark.linux
def test_the_page_tells_a_stall_a_kill_a_resume_and_a_ctrl_c(visit, start, mosquitto, tmp_path):
    path, common = tmp_path / "run.db", ("--broker", mosquitto.address, "--dashboard-port", 0)
    size = "--devices", 2, "--frames", 600, "--set", "frame_s=0.5", "--policy", "all-local"
    run = start(*EDGERIG, "run", *size, "--out", path, *common)
    page = visit(url := address(run), may_disconnect=True)
    says(page, r"^Live, at frame \d+ of 600.*Figures are \d+ s old")

    run.popen.send_signal(signal.SIGSTOP)
    says(page, r"^Stalled at frame \d+ of 600: no new frame for.*Figures are ([3-9]|\d\d+) s old")
    (dashboard,) = (
        child
        for child in psutil.Process(run.popen.pid).children()
        if any(each.status == psutil.CONN_LISTEN for each in child.net_connections())
    )
    run.ends(signal.SIGKILL)
    _, frames = says(page, r"^Ended early, at frame (\d+) of 600: the gateway was killed.*final")
    until(lambda: not dashboard.is_running() or dashboard.status() == psutil.STATUS_ZOMBIE)
    assert edgerig.load(path).summary["frames"] == int(frames)

    resumed = start(*EDGERIG, "gateway", "--resume", path, *common)
    assert address(resumed) == url
    says(page, r"^Live.*Down: .*dev-0")  # the members were killed with the run

    # On a busy machine the dashboard, with its low priority, gets no turn for many seconds.
    (dashboard,) = psutil.Process(resumed.popen.pid).children()
    dashboard.suspend()
    try:
        resumed.popen.send_signal(signal.SIGINT)
        says(page, r"^No connection for ([7-9]|\d\d+) s")
    finally:
        dashboard.resume()
    _, frames = says(page, r"^Ended early, at frame (\d+) of 600: it was interrupted.*final")
    assert resumed.ends() == 130
    assert edgerig.load(path).summary["frames"] == int(frames)
    assert f"· {frames} frames" in page.inner_text("#subtitle")


@pytest.mark.wall
@pytest.mark.linux
def test_a_meter_that_fails_midway_is_named_while_board_health_goes_on(visit, start, tmp_path):
    board = fake_board(tmp_path / "pi", power_w=3.0)
    pi = f"[[device]]\nname = 'pi'\nhost = 'local'\nroot = '{board.root}'\nmeter = 'ina219@0x40'\n"
    scenario = "devices = 1\nframe_s = 0.5\nframes = 600\npolicy = 'all-local'\n"
    lab = make_lab(tmp_path / "lab", pi, scenario)
    start.broker(lab)
    start(*EDGERIG, "agent", lab.folder)
    run = start(*EDGERIG, "run", lab.folder, "--out", tmp_path / "run.db", "--dashboard")
    page = visit(url := address(run), may_disconnect=True)
    until(lambda: samples(get(f"{url}metrics")).get(("edgerig_device_meter_up", "pi")) == 1)
    says(page, "Every device and worker is up")

    board.set(power_w=None)
    board.write("sys/class/hwmon/hwmon0/temp1_input", 61_500)
    says(page, r"No meter reading: pi\.")
    assert samples(get(f"{url}metrics"))["edgerig_device_meter_up", "pi"] == 0
    page.wait_for_selector("#notices:has-text('pi had no meter reading')")
    page.locator("#health").scroll_into_view_if_needed()
    temperatures = "document.querySelector('#health .plot').data?.[0].z[0]"
    page.wait_for_function(f"() => [47.2, 61.5].every(c => {temperatures}?.includes(c))")
    assert run.ends(signal.SIGINT) == 130
