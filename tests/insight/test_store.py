import json
import time
from datetime import UTC, datetime

import pytest

from gate.insight.alarms import CHANGES
from gate.insight.console.pages import Console
from gate.insight.models.behaviour import behaviour_of
from gate.insight.store import Store
from gate.insight.store.intake import MAX_SOURCES, MAX_STREAMS, Intake
from gate.insight.store.windows import Windows
from gate.quality.description import Description
from gate.quality.settings import Target

MINUTE = 60_000


def event(kind, minute, group="g", **fields):
    stamp = datetime.fromtimestamp(3600 + minute * 60, UTC).isoformat()
    head = {"version": 1, "type": kind, "environment": "e", "group": group, "time": stamp}
    return json.dumps(head | fields, separators=(",", ":")).encode()


def tally(minute, bad=0, source="s", group="g", **row):
    defective = {"route": "discard", "defects": [{"id": "d", "severity": "warning"}]}
    counts = [{"count": 1000 - bad, "route": "use"} | row, {"count": bad} | defective]
    return event("tally", minute, group, counts=[each | {"source": source} for each in counts])


def defect(minute, offset=0, **fields):
    place = {"topic": "t", "partition": 0, "offset": offset}
    return event("defect", minute, id="d", severity="warning", **place, fields=fields)


def take(store, messages):
    """Like a monitor that starts, catches up and ends. Gives the number skipped."""
    with store.transaction():
        skipped = Intake(store).take("log", [None] * len(messages), messages)
    Windows(store).cut()
    return skipped


def changes(store):
    return [round(accuracy, 2) for _, _, accuracy, _ in store.ask(CHANGES, 0)]


def page(store, path):
    return "".join(Console(store, None).answer(path, {"span": "all"}).parts)


@pytest.fixture
def store():
    with Store() as empty:
        yield empty


def test_sources_past_the_limit_count_as_one(store):
    take(store, [tally(0, source=f"s{n}") for n in range(1000)])
    counted = store.ask("SELECT count(DISTINCT source), sum(count) FROM counts")
    assert counted == [(MAX_SOURCES + 1, 1_000_000)]


def test_retention_drops_what_is_too_old_and_makes_room_for_other_gates(store):
    gone = [tally(0, group=f"g{n}") for n in range(MAX_STREAMS - 1)]
    assert take(store, [*map(tally, range(60)), defect(1), *gone, tally(59, group="new")]) == 1
    store.tidy(now=240 * MINUTE, keep=150 * MINUTE, max_defects=1)
    assert store.ask("SELECT min(time), sum(count) FROM counts") == [(90 * MINUTE, 30_000)]
    assert store.ask("FROM signatures") == []
    assert take(store, [tally(59, group="new")]) == 0
    assert [each.group for each in store.streams()] == ["g", "new"]


def test_windows_follow_time_though_partitions_arrive_one_after_another(store):
    tallies = [tally(minute, 200 if minute >= 20 else 20) for minute in range(30)]
    take(store, tallies[::2] + tallies[1::2])
    assert store.ask("SELECT list(defective ORDER BY number) FROM windows") == [
        ([20] * 20 + [200] * 10,)
    ]
    assert changes(store) == [0.8]


def test_a_change_on_the_heels_of_another_is_raised_and_a_restart_repeats_neither(store):
    for minute, bad in enumerate([100] * 10 + [20] + [900] * 6):
        take(store, [tally(minute, bad)])
    assert changes(store) == [0.98, 0.1]


def test_a_dead_source_stays_stale_and_one_never_heard_is_not_fresh(store):
    take(store, list(map(tally, range(100))))
    target = Target("t", ("unheard",), quality="freshness", at_most=5)
    found = behaviour_of(store, *store.streams(), Description(targets=(target,)), 5000 * MINUTE)
    assert not found.sources[0].freshness.is_predicted
    assert found.targets[0].outlook.certainty == 0


def test_an_event_from_the_future_counts_as_now(store):
    take(store, [tally(10**8), defect(10**8)])
    latest = store.ask(
        "SELECT max(time) FROM (SELECT time FROM counts UNION SELECT time FROM defects)"
    )
    assert latest[0][0] <= time.time() * 1000


def test_a_deeply_nested_result_is_skipped(store):
    assert take(store, [tally(0, results={"r": json.loads("[" * 400 + "]" * 400)}), tally(1)]) == 1
    assert json.loads(page(store, "/report.json"))["records"] == 1000


def test_the_export_has_defects_from_before_the_first_tally_and_every_field(store):
    take(store, [defect(0, b=2), *(defect(5, n, a=1) for n in range(1, 1500)), tally(5, 1000)])
    heading, *rows = page(store, "/errors.csv").splitlines()
    assert heading.endswith('"fields.a","fields.b"')
    assert (len(rows), rows[-1][-6:]) == (1500, '"","2"')
