import base64
import csv
import io
import json
import os

import pytest

from tests.support.commands import gate
from tests.support.models import level_pack
from tests.support.streams import RunningGate, RunningMonitor, events, levels, send

HOSTILE = "=1+1<script>document.title='run'</script>' OR 1=1 --"
SETTINGS = """
key = "device"
source = "site"
[models]
window = 100
[[targets]]
name = "Plant"
sources = ["north"]
at_least = 0.9
notify = ["plant"]
[[events]]
id = "level-off"
rule = "Level"
field = "level"
owner = "Metering"
include = ["level"]
fix = { plan = "Calibrate.", to = "Metering", due = 2020-01-01 }
"""


def readings(numbers, device="d-1"):
    return [json.dumps({"level": n, "device": device, "site": "north"}).encode() for n in numbers]


def figures(report):
    defects = {each["id"]: each["count"] for each in report["defects"]}
    return report["routes"], defects, {each["key"]: each["count"] for each in report["devices"]}


@pytest.fixture
def pack(tmp_path):
    return level_pack(tmp_path / "levels", settings=SETTINGS)


def test_totals_are_the_same_after_kills_and_after_a_rebuild(kafka, name, pack, tmp_path):
    topic = kafka.create(name, 3)
    with RunningGate(kafka.address, pack, topic) as running:
        running.until_ready()
        for _ in range(3):
            with RunningMonitor(kafka.address, topic, tmp_path / "store") as monitor:
                send(kafka.address, topic, readings([20, 5, -1, 5] * 10_000))
                monitor.until(lambda: monitor.metric("gate_monitor_events_total"))
                send(kafka.address, topic, readings([5] * 5000))
        running.until_committed(135_000)
    routes = {"use": 30_000, "cleanse": 75_000, "discard": 30_000}
    for store in ("store", "rebuilt"):
        with RunningMonitor(kafka.address, topic, tmp_path / store) as monitor:
            monitor.until_ready()
            report = monitor.report()
            assert figures(report) == (routes, {"level-off": 105_000}, {"d-1": 105_000})


def test_environments_stay_apart_and_foreign_messages_are_counted(kafka, topic, pack, tmp_path):
    send(kafka.address, topic, levels(20, 5))
    other = "--group", f"{topic}-test", "--environment", "test", "--observe"
    with RunningGate(kafka.address, pack, topic, *other) as running:
        running.until_committed(2)
    defect = events(kafka.address, topic, "defect")[0]
    foreign = [b"\xff\x00", b"[]", b'{"hello": 1}', b"[" * 100_000, {"value": None, "key": b"k"}]
    foreign += [b'{"version":1,"type":"defect",', json.dumps(defect | {"version": 9}).encode()]
    foreign += [json.dumps(defect | {"offset": "x"}, separators=",:").encode()]
    send(kafka.address, f"{topic}.events", foreign)
    send(kafka.address, topic, levels(-1))
    with (
        RunningGate(kafka.address, pack, topic, "--environment", "live") as running,
        RunningMonitor(kafka.address, topic, tmp_path / "store") as monitor,
    ):
        live = monitor.until_counted(3, "environment=live")
        assert live["routes"] == {"use": 1, "cleanse": 1, "discard": 1}
        assert monitor.report("environment=test")["routes"] == {
            "use": 1,
            "cleanse": 1,
            "discard": 0,
        }
        assert monitor.metric("gate_monitor_skipped_total") == len(foreign)


def test_an_unpredicted_change_and_lost_certainty_are_each_raised_once(
    kafka, topic, pack, tmp_path
):
    def raised():
        return [e["type"] for e in events(kafka.address, topic) if e["mode"] == "monitor"]

    with RunningGate(kafka.address, pack, topic) as running:
        running.until_ready()
        sent = 0

        def window(bad):
            nonlocal sent
            send(kafka.address, topic, readings([5] * bad + [20] * (100 - bad)))
            running.until_committed(sent := sent + 100)

        for bad in (2, 1, 3, 2, 2, 4):
            window(bad)
        with RunningMonitor(kafka.address, topic, tmp_path / "store") as monitor:
            monitor.until(lambda: monitor.metric("gate_target_met", target="Plant") == 1)
            assert raised() == []
            window(40)
            window(42)
            monitor.until(lambda: len(raised()) == 2)
            monitor.until(lambda: monitor.metric("gate_target_certainty") == 0.75)
            assert monitor.metric("gate_source_changes", source="north", direction="down") == 1
        with RunningMonitor(kafka.address, topic, tmp_path / "rebuilt") as monitor:
            monitor.until_ready()
            assert monitor.stop() == 0
    assert raised() == ["source-changed", "certainty-lost"]


def test_from_the_overview_to_a_record_in_a_browser(kafka, topic, pack, tmp_path, browser):
    send(kafka.address, topic, readings([20, 5, 7]) + readings([-3], HOSTILE))
    with RunningGate(kafka.address, pack, topic) as running:
        running.until_committed(4)
    with RunningMonitor(kafka.address, topic, tmp_path / "store") as monitor:
        monitor.until_ready()
        page, asked, home = browser.new_page(), [], f"http://127.0.0.1:{monitor.console}/"
        page.on("request", lambda request: asked.append(request.url))
        page.goto(home)
        assert "25.0%" in page.inner_text("main")
        page.get_by_role("link", name="level-off").click()
        assert "3 errors" in page.inner_text("main")
        assert "overdue" in page.inner_text("main").lower()
        page.get_by_label("Down").select_option("key")
        page.get_by_role("button", name="Count").click()
        assert "d-1\t2\t0\t2" in page.get_by_label("Two-way counts").inner_text()
        page.get_by_role("link", name="fields.level").click()
        assert HOSTILE in page.get_by_label("Errors").locator("tbody tr").first.inner_text()
        page.get_by_label("Value").fill(HOSTILE)
        page.get_by_role("button", name="Filter").click()
        assert "1 error" in page.inner_text("main")
        with page.expect_download() as download:
            page.get_by_role("link", name="Export as CSV").click()
        (row,) = csv.DictReader(io.StringIO(download.value.path().read_text()))
        assert (row["key"], row["fields.level"]) == (f"'{HOSTILE}", "-3")
        page.get_by_role("link", name="Record").click()
        assert json.loads(page.inner_text("pre"))["device"] == HOSTILE
        assert "Level\timpossible" in page.inner_text("main")

        page.set_viewport_size({"width": 390, "height": 800})
        for title in ("Hierarchy", "Defects", "Devices", "Models", "Registry", "History"):
            with page.expect_navigation() as arrival:
                page.get_by_role("link", name=title, exact=True).click()
            assert arrival.value.ok
            assert page.evaluate("document.documentElement.scrollWidth") == 390
            assert page.locator("script").count() == 0
        assert all(url.startswith(home) for url in asked)
        assert monitor.page(f"/record?topic={topic}&partition=0&offset=0")[0] == 400
        assert monitor.page("/errors?sort=1;DROP+TABLE+defects")[0] == 400
        assert monitor.page("/", Host="rebound.example")[0] == 403


def test_beyond_loopback_the_console_needs_a_token(kafka, name, tmp_path):
    kafka.create(f"{name}.events")
    where = "--input", name, "--bootstrap", kafka.address, "--store", tmp_path
    status, _, errors = gate("monitor", *where, "--allow-host", "console.example")
    assert (status, "GATE_CONSOLE_TOKEN" in errors) == (2, True)
    env = os.environ | {"GATE_CONSOLE_TOKEN": (token := "a-token-of-some-length")}
    with RunningMonitor(kafka.address, name, tmp_path, env=env) as monitor:
        monitor.until(lambda: monitor.page("/")[0] == 401)
        basic = base64.b64encode(f"anyone:{token}".encode()).decode()
        offers = f"Bearer {token}", f"Basic {basic}", "Bearer wrong", "Basic !"
        assert [monitor.page("/", Authorization=each)[0] for each in offers] == [200, 200, 401, 401]
        assert token not in monitor.log
