import csv
import itertools
import shutil
from collections import Counter
from datetime import UTC, datetime

import numpy
import pytest
from ioos_qc import qartod
from lxml import etree

from gate import Gate
from gate.demo import fleet
from tests.support.models import decision, input_data, write_pack

FLAGS = {1: "pass", 2: "not evaluated", 3: "suspect", 4: "fail", 9: "not evaluated"}
SEASONS = ", ".join(["[-5..5]"] * 7 + ["[0..28]"] * 5)
ELAPSED = "record time() - previous(record time())"


def flags(folder, series, **tests):
    """Each test's flag for each reading, through the shipped library."""
    elements = ['<import name="q" namespace="urn:gate:rules:qartod"/>', input_data("x", "number")]
    for name, call in tests.items():
        elements.append(
            decision(
                name,
                f"q.{call}",
                ["urn:gate:rules:qartod#" + call.partition("(")[0].replace(" ", "_")],
            )
        )
    write_pack(
        folder, *elements, decision("Top", '"use"', list(tests)), settings='key = "1"\ntime = "at"'
    )
    shutil.copy(fleet.PACK / "qartod.dmn", folder)
    gate = Gate.load(folder)
    verdicts = [gate.check({"at": at, "x": x}).results for at, x in series]
    return {name: [each[name] for each in verdicts] for name in tests}


def rows_of(path, skip):
    return list(csv.reader(path.read_text().splitlines()[skip:], skipinitialspace=True))


def test_the_water_level_gives_the_known_counts(shared, tmp_path):
    series = [(row[0], row[5]) for row in rows_of(shared / "sensors/water_level_example.csv", 1)]
    found = flags(
        tmp_path,
        series,
        Range="gross range(x, -10, 10, -2, 3)",
        Spike="spike(recent(x, 2)[-2], previous(x), x, 0.8, 3)",
        Rate=f"rate of change(x, previous(x), {ELAPSED}, 0.001)",
        Flat="flat line(x, recent(x, 6), 4, 7, 0.001)",
        Gap=f'gap({ELAPSED}, @"PT90M")',
    )
    counts = {name: (each.count("suspect"), each.count("fail")) for name, each in found.items()}
    assert counts == {
        "Range": (16, 0),
        "Spike": (48, 3),
        "Rate": (11, 0),
        "Flat": (6, 4207),
        "Gap": (0, 237),
    }


def other_series(shared):
    salinity = rows_of(shared / "sensors/attenuated_salinity_example.csv", 2)
    yield [(datetime.fromisoformat(row[0].strip("'")), row[1]) for row in salinity]
    weather = rows_of(shared / "sensors/rmis_weather_data.csv", 1)
    for column in range(1, len(weather[0])):
        yield [(datetime.strptime(row[0], "%m/%d/%Y %H:%M"), row[column]) for row in weather]


def is_explained(test, values, at):
    """Where a reading is missing, we say "not evaluated", and ioos_qc may give a flag.

    It passes a missing reading's climatology, and a rate with no reading before. It judges a window
    by the readings that it has.
    """
    looks_back = {"Season": 0, "Rate": 1, "Flat": 6, "Faint": 9}.get(test)
    if looks_back is None:
        return False
    return (at == 0 < looks_back) or numpy.isnan(values[max(0, at - looks_back) : at + 1]).any()


@pytest.mark.filterwarnings("ignore")
def test_the_other_series_agree_with_ioos_qc(shared, tmp_path):
    """The thresholds lie between the data's digits: on a tie, ioos_qc's floats go either way."""
    flagged = Counter()
    for series in other_series(shared):
        ours = flags(
            tmp_path,
            [(at.replace(tzinfo=UTC), x) for at, x in series],
            Range="gross range(x, -12, 500, 1, 30)",
            Season=f"climatology(x, record time(), [{SEASONS}])",
            Spike="spike(recent(x, 2)[-2], previous(x), x, 0.80001, 3.00001)",
            Rate=f"rate of change(x, previous(x), {ELAPSED}, 0.0100001)",
            Flat="flat line(x, recent(x, 6), 4, 7, 0.0500001)",
            Faint="attenuated signal(x, recent(x, 9), 10, 0.500001, 0.100001)",
        )
        # It flags the reading itself, and a stream can only do so one record later.
        ours["Spike"] = [*ours["Spike"][1:], "not evaluated"]
        times = numpy.array([at for at, _ in series], "datetime64[s]")
        values = numpy.array([float(x or "nan") for _, x in series])
        # Its windows are spans of time and ours are counts, so it is given even steps for those.
        steps = numpy.arange(len(values)).astype("datetime64[s]")
        seasons = [
            {"tspan": (1, 7), "vspan": (-5, 5), "period": "month"},
            {"tspan": (8, 12), "vspan": (0, 28), "period": "month"},
        ]
        theirs = {
            "Range": qartod.gross_range_test(values, (-12, 500), (1, 30)),
            "Season": qartod.climatology_test(seasons, values, times, numpy.zeros(len(values))),
            "Spike": qartod.spike_test(values, 0.80001, 3.00001),
            "Rate": qartod.rate_of_change_test(values, times, 0.0100001),
            "Flat": qartod.flat_line_test(values, steps, 3, 6, 0.0500001),
            "Faint": qartod.attenuated_signal_test(
                values, steps, 0.500001, 0.100001, 10, 10, check_type="range"
            ),
        }
        for test, codes in theirs.items():
            for at, (own, code) in enumerate(zip(ours[test], codes, strict=True)):
                flagged[test] += own in ("suspect", "fail")
                assert own == FLAGS[code] or is_explained(test, values, at), (test, at)
    assert all(flagged[test] > 50 for test in theirs), flagged


def readings(*changes):
    gate, verdicts = Gate.load(fleet.PACK), []
    for minute, change in enumerate(changes):
        at = int(fleet.START.timestamp()) + 60 * minute
        record = {
            "device_id": "t-0001",
            "site": "harbour",
            "measured_at": at,
            "temperature": 10 + minute / 10,
        }
        verdict = gate.check(record | (change(at) if callable(change) else change), time=at * 1000)
        verdicts.append(" ".join([verdict.route, *(each.id for each in verdict.defects)]))
    return verdicts


@pytest.mark.parametrize(
    ("change", "verdict", "next_verdict"),
    [
        ({"temperature": 19}, "cleanse spike", "use spike-before"),
        ({"temperature": 130}, "discard out-of-range", "use spike-before"),
        ({"temperature": -127}, "discard temperature-sentinel", "use"),
        ({"temperature": "50.4 °F"}, "use temperature-with-unit", "use"),
        ({"site": None}, "use site-missing", "use"),
        ({"site": "north"}, "cleanse wrong-site", "use"),
        ({"device_id": "t-9"}, "cleanse unregistered", "use"),
        (lambda at: {"measured_at": at - 60}, "discard duplicate", "use"),
        (lambda at: {"measured_at": at - 90}, "cleanse out-of-order", "use"),
        (lambda at: {"measured_at": at + 9000}, "discard from-the-future", "use"),
    ],
)
def test_one_fault_does_not_condemn_the_next_reading(change, verdict, next_verdict):
    assert readings({}, {}, change, {}) == ["use", "use", verdict, next_verdict]


def test_a_stuck_sensor_is_suspected_and_then_failed():
    assert readings(*[{"temperature": 9}] * 8) == ["use"] * 4 + ["cleanse flat-line"] * 3 + [
        "discard flat-line"
    ]


def test_the_optimiser_changes_no_verdict_of_the_fleet():
    quick, plain = Gate.load(fleet.PACK), Gate.load(fleet.PACK, optimise=False)
    for _, value, timestamp in itertools.islice(fleet.readings(2), 3000):
        assert quick.check(value, time=timestamp) == plain.check(value, time=timestamp)


@pytest.mark.parametrize("file", ["sensors.dmn", "qartod.dmn"])
def test_the_files_are_valid_dmn(shared, file):
    etree.XMLSchema(file=str(shared / "tck/DMN13.xsd")).assertValid(etree.parse(fleet.PACK / file))
