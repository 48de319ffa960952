import json
import random
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from gate import Gate, RulesError, feel
from gate.feel.comparison import identity
from tests.support.models import decision, input_data, table, write_pack

PLACED = 'key = "id"\ntime = "at"\n'
DAY = 86_400


def pack_of(folder, probe, settings=PLACED, usable="true", inputs=()):
    """Its `Probe` shows what an expression gives, and is no value rule."""
    top = decision("Top", f'if {usable} then "use" else "discard"', ["Probe"])
    tiers = '[tiers]\nvalue_rules = []\nassessment = "Probe"\n'
    return Gate.load(
        write_pack(folder, *inputs, decision("Probe", probe), top, settings=settings + tiers)
    )


def probed(gate, *records):
    return [gate.check({"id": "a", "at": 1} | record).results["Probe"] for record in records]


def test_each_key_has_its_own_history_oldest_first(tmp_path):
    gate = pack_of(tmp_path, "[previous(x), recent(x, 2)]")
    seen = probed(gate, {"x": 1}, {"x": 2}, {"id": "b", "x": 9}, {}, {"x": 4}, {"x": 5})
    assert seen == [
        [None, []],
        [1, [1]],
        [None, []],
        [2, [1, 2]],
        [None, [2, None]],
        [4, [None, 4]],
    ]


def test_history_advances_whichever_rows_fire_and_however_late_the_record(tmp_path):
    gate = pack_of(tmp_path, table(["ask"], [["true", "previous(x * 2)"], ["-", "0"]]))
    assert probed(gate, {"x": 1, "at": 50}, {"x": 2, "at": 10}, {"ask": True, "at": 60}) == [
        0,
        0,
        4,
    ]


def test_last_used_skips_what_was_not_used(tmp_path):
    gate = pack_of(tmp_path, "last used(x)", usable="x < 100")
    assert probed(gate, {"x": 1}, {"x": 500}, {"x": 2}, {"x": 3}) == [None, 1, 1, 2]


@pytest.mark.parametrize(
    "value",
    [
        *(
            True,
            1,
            "1",
            10**30,
            Decimal("0.1000000000000000000001"),
            [1, {"@": "P1D"}],
            {"context": 1},
        ),
        *feel.evaluate(
            '[@"2026-01-31", @"P1M", @"PT0.000000001S", @"2026-07-01T10:00:00@Europe/Paris"]'
        ),
    ],
    ids=str,
)
def test_any_value_comes_back_as_it_was(tmp_path, value):
    assert identity(probed(pack_of(tmp_path, "[previous(x)]"), {"x": value}, {})[1][0]) == identity(
        value
    )


@pytest.mark.parametrize("type_ref", [None, "string", "number"])
def test_a_huge_value_is_remembered_as_null(tmp_path, type_ref):
    gate = pack_of(tmp_path, "count(recent(x, 5)[item = null])", inputs=[input_data("x", type_ref)])
    assert probed(gate, {"x": "1" * 5000}, {"x": "1"}, {}) == [0, 1, 1]


@pytest.mark.parametrize(
    "at",
    [
        "2026-03-01T09:00:00+01:00",
        "2026-03-01 08:00",
        "20260301T080000Z",
        1772352000,
        "1772352000",
        1772352000000,
        1772352000 * 10**9,
    ],
)
def test_a_time_is_text_or_counts_from_1970(tmp_path, at):
    assert probed(pack_of(tmp_path, "record time()"), {"at": at}) == [
        datetime(2026, 3, 1, 8, tzinfo=UTC)
    ]


@pytest.mark.parametrize(
    ("record", "defect"),
    [
        *(({"id": key}, "gate.no-key") for key in (None, "")),
        *(
            ({"at": at}, "gate.no-time")
            for at in (None, "soon", -1, 10**30, True, [1], "0001-01-01T00:00:00+14:00")
        ),
    ],
    ids=str,
)
def test_a_record_without_a_key_or_a_time_is_held_and_spoils_nothing(tmp_path, record, defect):
    gate = pack_of(tmp_path, "previous(x)")
    probed(gate, {"x": 1})
    verdict = gate.check({"id": "a", "at": 1, "x": 2} | record)
    assert (verdict.route, [each.id for each in verdict.defects]) == ("cleanse", [defect])
    assert probed(gate, {}) == [1]


def test_the_key_and_the_time_default_to_the_messages(tmp_path):
    gate = pack_of(tmp_path, "[previous(x), previous(record time()).year]", settings="")
    gate.check({"x": 1}, key=b"\xff", time=10**12)
    assert gate.check({}, key=b"\xff", time=10**12).results["Probe"] == [1, 2001]
    assert gate.check({}).defects[0].id == "gate.no-key"


def test_times_seen_counts_within_a_span_either_way(tmp_path):
    gate = pack_of(tmp_path, 'times seen([order, line], @"PT1M")')
    first = {"order": 7, "line": 1}
    records = [first | {"at": at} for at in (1000, 1060, 1200, 1150, 4 * 10**9, 1190)]
    assert probed(gate, *records) == [0, 1, 0, 1, 0, 2]
    assert probed(gate, {"order": 7, "line": 2, "at": 1190}, {"order": 7}) == [0, None]


def test_history_is_bounded_by_keys(tmp_path):
    gate = pack_of(tmp_path, "previous(x)", PLACED + "[history]\nmax_keys = 2\n")
    assert probed(gate, *({"id": key, "x": 1} for key in "abacab")) == [
        None,
        None,
        1,
        None,
        1,
        None,
    ]


@pytest.mark.parametrize("wild", [0, 4 * 10**9])
def test_a_wild_clock_does_not_wipe_its_own_keys_history(tmp_path, wild):
    gate = pack_of(tmp_path, '[recent(x, 2), times seen(x, @"PT1H")]')
    others = [{"id": n, "x": -n, "at": 10**9} for n in range(1, 50)]
    records = {"x": 1, "at": 10**9}, {"x": 1, "at": wild}, *others, {"x": 1, "at": 10**9}
    assert probed(gate, *records)[-1] == [[1, 1], 1]


def test_one_keys_clock_expires_no_other_keys_values(tmp_path):
    gate = pack_of(tmp_path, 'times seen([id, x], @"PT1H")')
    flood = [{"id": "wild", "x": n, "at": DAY} for n in range(300)]
    assert probed(gate, {"x": 1}, *flood, {"x": 1})[-1] == 1


def test_equal_values_are_one_key_and_one_sighting(tmp_path):
    gate = pack_of(tmp_path, '[previous(id), times seen(x, @"PT1H")]')
    records = {"id": 7, "x": {"a": 1, "b": 2}}, {"id": Decimal("7.0"), "x": {"b": 2, "a": 1}}
    assert probed(gate, *records)[1] == [7, 1]


@pytest.mark.parametrize("type_ref", ["string", "number"])
@pytest.mark.parametrize("value", ["\ud800", 10**5000], ids=["surrogate", "huge"])
def test_pythons_own_oddities_do_not_raise(tmp_path, type_ref, value):
    rule = 'count([previous(x), times seen([x], @"PT1H")])'
    assert probed(
        pack_of(tmp_path, rule, inputs=[input_data("x", type_ref)]), {"x": value}, {}
    ) == [2, 2]


def feed(gate, memory, records):
    inspect = gate.inspector(memory)
    return [inspect(json.dumps(record).encode())[0].results["Probe"] for record in records]


def test_one_clock_far_ahead_expires_nobody_and_time_that_passes_does(tmp_path):
    gate = pack_of(tmp_path, "previous(x)")
    memory = gate.new_memory()
    feed(gate, memory, [{"id": n, "at": DAY, "x": n} for n in range(100)])
    feed(gate, memory, [{"id": "wild", "at": 4 * 10**9 + n * 9 * DAY} for n in range(200)])
    assert not memory.commit()
    feed(gate, memory, [{"id": f"new {n}", "at": 50 * DAY} for n in range(40)])
    assert memory.commit() == {"age": 100}


@pytest.mark.parametrize("seed", range(8))
def test_commits_rollbacks_and_restores_change_no_verdict_and_no_eviction(tmp_path, seed):
    chance = random.Random(seed)
    limits = f'[history]\nmax_keys = {chance.choice([5, 60])}\nmax_age = "PT200S"\n'
    gate = pack_of(tmp_path, '[recent(x, 2), times seen(x, @"PT50S")]', PLACED + limits)
    records = [
        {
            "id": n // 40 + chance.randrange(30),
            "x": chance.randrange(80),
            "at": n + 10**6 * (chance.random() < 0.05),
        }
        for n in range(2000)
    ]
    undisturbed = gate.new_memory()
    expected = feed(gate, undisturbed, records)
    memory, log, seen, evictions = gate.new_memory(), [], [], Counter()
    while len(seen) < len(records):
        results = feed(gate, memory, records[len(seen) :][: chance.randrange(1, 90)])
        if chance.random() < 0.7:
            log += memory.changes()
            evictions += memory.commit()
            seen += results
        elif chance.random() < 0.5:
            memory = gate.new_memory()
            for change in log:
                memory.load(*change)
        memory.roll_back()
    assert seen == expected
    assert evictions == undisturbed.commit() != {}


def test_history_outlives_a_change_of_rules_where_the_expression_is_the_same(tmp_path):
    old = pack_of(tmp_path, "[previous(x + 1), previous(y)]")
    memory = old.new_memory()
    feed(old, memory, [{"id": 1, "at": 1, "x": 1, "y": 1}])
    new = pack_of(tmp_path, "[previous(y * 1), recent( x+1, 3)]")
    memory.adopt(new.pack.layout)
    assert feed(new, memory, [{"id": 1, "at": 2, "x": 5}]) == [[None, [2]]]
    rekeyed = pack_of(tmp_path, "previous(x + 1)", 'key = "site"\n')
    memory.adopt(rekeyed.pack.layout)
    assert feed(rekeyed, memory, [{"site": 1}]) == [None]


def test_state_in_format_1_is_read(tmp_path):
    gate = pack_of(tmp_path, "previous(x)")
    memory = gate.new_memory()
    memory.load(b"1h:a", b'{"time":1000,"h4295c05d":[1.50]}')
    memory.roll_back()
    assert feed(gate, memory, [{"id": "a", "at": 2}]) == [Decimal("1.5")]


def test_a_pack_without_history_has_no_state(pack):
    assert Gate.load(pack).new_memory() is None


@pytest.mark.parametrize(
    ("probe", "settings", "problem"),
    [
        ("recent(x, n)", "", "whole number from 1 to 1000"),
        ("times seen(x, 5)", "", "in days or less"),
        ("previous(x, 1)", "", r"written previous\(x\)"),
        ("for i in xs return previous(i)", "", '"i" is a local name'),
        ("1", 'key = "previous(id)"\n', "cannot read that"),
        ("1", '[history]\nmax_age = "P1Y"\n', "max_age"),
    ],
)
def test_a_mistake_is_named(tmp_path, probe, settings, problem):
    with pytest.raises(RulesError, match=problem):
        pack_of(tmp_path, probe, settings)
