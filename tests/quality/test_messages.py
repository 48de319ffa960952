import json
from datetime import UTC, datetime
from decimal import Decimal

import msgspec
import pytest
from hypothesis import given, settings

from gate import Gate, RulesError
from gate.records import senml
from tests.support import strategies
from tests.support.models import decision, level_pack, write_model, write_pack

RAISE_LOW = "[[events]]\nid = 'low'\nrule = 'Level'\nresults = ['low']\ncorrect = 'level + 5'\n"


def load(tmp_path, settings):
    return Gate.load(level_pack(tmp_path, settings=settings))


def outcome(verdict):
    return verdict.route, [(each.id, each.reading) for each in verdict.defects]


def test_the_rules_see_the_record_and_can_still_read_the_envelope(tmp_path):
    gate = load(tmp_path, 'record = "a.b"\nkey = "kafka.value.meta.id"')
    verdict, subject = gate.inspector(None)(
        b'{"level": -1, "meta": {"id": 7}, "a": {"b": {"level": 20}}}'
    )
    assert (verdict.route, subject.key) == ("use", 7)
    for value in (b'{"a": 1.5}', b'{"a": {"b": [1]}}', b"[]", b"null"):
        assert outcome(gate.check(value)) == ("cleanse", [("gate.no-record", None)])
    assert (
        gate.check(b'{"a": {"b": {"level": 20}}, "skipped": "\xff"}').defects[0].cause
        == "not-utf-8"
    )
    assert gate.check(None).route == "use"


@pytest.fixture(scope="module")
def picky(tmp_path_factory):
    record = (
        "{level: if a.b != null then count(a.c.d) * 10 else get or else(a.e.year, a.f[x > 1].x[1])}"
    )
    return load(tmp_path_factory.mktemp("p"), f"record = '{record}'")


@settings(max_examples=300)
@given(strategies.json_values, strategies.json_values, strategies.json_values)
def test_decoding_only_what_is_read_changes_no_verdict(picky, b, c, f):
    for value in (
        {"a": {"b": b, "c": c, "f": f}},
        {"a": [{"b": b, "c": {"d": c}}, f]},
        {"a": b},
        c,
    ):
        if isinstance(value, dict | list):
            encoded = msgspec.json.Encoder(decimal_format="number").encode(value)
            assert picky.check(encoded) == picky.check(value)


def test_the_first_kind_that_matches_chooses_the_model(tmp_path):
    write_model(tmp_path / "alarm.dmn", decision("Route", 'if code = 1 then "use" else "discard"'))
    gate = load(
        tmp_path,
        "[[kinds]]\nname = 'ping'\nwhen = 'ping'\njudge = false\n"
        "[[kinds]]\nname = 'alarm'\nwhen = 'kafka.headers.type = \"a\"'\n"
        "model = 'alarm.dmn'\nrecord = 'body'\n"
        "[[kinds]]\nname = 'level'\nwhen = 'level != null'\n",
    )
    verdicts = [
        gate.check({"ping": True, "level": -1}),
        gate.check({"body": {"code": 2}, "level": 20}, headers={"type": "a"}),
        gate.check({"level": 5}),
        gate.check({"ping": "true"}),
    ]
    assert [(each.kind, each.route) for each in verdicts] == [
        ("ping", "use"),
        ("alarm", "discard"),
        ("level", "cleanse"),
        (None, "cleanse"),
    ]
    assert [each.id for each in verdicts[3].defects] == ["gate.no-kind"]
    assert json.loads(verdicts[0].profile.header)["kind"] == "ping"


def test_a_condition_that_reaches_a_limit_lets_nothing_through(tmp_path):
    kinds = "[[kinds]]\nname = 'a'\nwhen = 'count(for i in 1..n return i) > 0'\n"
    gate = load(tmp_path, kinds + "[[kinds]]\nname = 'rest'\njudge = false\n")
    assert outcome(gate.check({"n": 10**9})) == ("cleanse", [("gate.limit", None)])


def test_kinds_share_history_only_under_one_model(tmp_path):
    rising = decision("Route", 'if x <= previous(x) then "cleanse" else "use"')
    write_model(tmp_path / "other.dmn", rising)
    kinds = "".join(f"[[kinds]]\nname = '{name}'\nwhen = 'kind = \"{name}\"'\n" for name in "abc")
    gate = Gate.load(
        write_pack(tmp_path, rising, settings=f"key = 'id'\n{kinds}model = 'other.dmn'")
    )
    sent = [("a", 5), ("c", 1), ("b", 4), ("c", 2), ("c", 2)]
    routes = [gate.check({"id": 1, "kind": kind, "x": x}).route for kind, x in sent]
    assert routes == ["use", "use", "cleanse", "use", "cleanse"]


def test_a_message_takes_the_route_of_its_worst_reading(tmp_path):
    gate = load(tmp_path, 'readings = "items"\nmax_readings = 3')

    def check(*items):
        return gate.check({"items": [{"level": each} if each else each for each in items]})

    assert outcome(check(20, 30)) == ("use", [])
    assert outcome(check(20, -1, 5)) == ("discard", [("Level", 1), ("Level", 2)])
    assert check(20, -1, 5).results["Level"] == "impossible"
    assert [each.route for each in check(20, 5).readings.values()] == ["use", "cleanse"]
    assert outcome(check(20, None)) == ("cleanse", [("gate.no-record", 1)])
    assert outcome(check()) == outcome(gate.check({})) == ("cleanse", [("gate.no-readings", None)])
    assert outcome(check(20, 20, 20, 20)) == ("cleanse", [("gate.too-many-readings", None)])
    assert gate.check({"items": {"level": 20}}).route == "use"


def test_each_reading_has_its_own_keys_history(tmp_path):
    rising = decision("Route", 'if x <= previous(x) then "cleanse" else "use"')
    gate = Gate.load(write_pack(tmp_path, rising, settings='readings = "kafka.value"\nkey = "id"'))
    verdict = gate.check(b'[{"id": 1, "x": 5}, {"id": 2, "x": 1}, {"id": 1, "x": 4}, {"x": 9}]')
    assert [each.route for each in verdict.readings.values()] == [
        "use",
        "use",
        "cleanse",
        "cleanse",
    ]
    assert json.loads(verdict.profile.header)["history"] is True
    assert gate.check([{"id": 2, "x": 1}]).route == "cleanse"


def test_a_reading_counts_as_used_only_if_its_message_was(tmp_path):
    new = decision("Route", 'if x < 0 or x = last used(x) then "cleanse" else "use"')
    gate = Gate.load(write_pack(tmp_path, new, settings='readings = "kafka.value"\nkey = "id"'))
    messages = [[{"id": 1, "x": 5}, {"id": 2, "x": -1}], [{"id": 1, "x": 5}], [{"id": 1, "x": 5}]]
    assert [gate.check(each).route for each in messages] == ["cleanse", "use", "cleanse"]


def test_a_correction_that_is_merely_near_lands_nowhere_else(tmp_path):
    gate = load(
        tmp_path, 'readings = "if d then a else b"\n' + RAISE_LOW.replace("level + 5", "10")
    )
    mended = gate.check('{"a":[{"level":50}],"b":[{"level":9.999999}]}').correction.value
    assert mended == b'{"a":[{"level":50}],"b":[{"level":10}]}'


def test_slow_readings_cannot_add_up_to_a_stall(tmp_path):
    slow = decision(
        "Route", 'if count(for i in 1..n, j in 1..n return 0) > 0 then "use" else "cleanse"'
    )
    gate = Gate.load(write_pack(tmp_path, slow, settings='readings = "kafka.value"'))
    last = gate.check([{"n": 10**5}] * 200).readings[199]
    assert not last.results and last.defects[0].id == "gate.limit"


@pytest.mark.parametrize(
    ("part", "value", "mended", "place"),
    [
        (
            'record = "a.b"',
            '{"a":{"b":{"level":7,"x":1.50}}}',
            '{"a":{"b":{"level":12,"x":1.50}}}',
            "a.b.level",
        ),
        ('record = "{level: a.v}"', '{"a":{"v":7}}', '{"a":{"v":12}}', "a.v"),
        (
            'record = "if d then a else b"',
            '{"a":{"level":7},"b":{"level":7}}',
            '{"a":{"level":7},"b":{"level":12}}',
            "b.level",
        ),
        ('record = "get or else(p.a, a)"', '{"a":{"level":7}}', '{"a":{"level":12}}', "a.level"),
        (
            'readings = "r"',
            '{"r":[{"level":20},{"level":7}]}',
            '{"r":[{"level":20},{"level":12}]}',
            "r.1.level",
        ),
        ('readings = "r"', '{"r":{"level":7}}', '{"r":{"level":12}}', "r.level"),
    ],
)
def test_a_correction_is_written_where_the_field_came_from(tmp_path, part, value, mended, place):
    correction = load(tmp_path, f"{part}\n{RAISE_LOW}").check(value).correction
    assert (correction.value.decode(), json.loads(correction.old_values)) == (mended, {place: 7})


def test_a_message_is_corrected_only_if_all_of_it_is_then_usable(tmp_path):
    verdict = load(tmp_path, f'readings = "kafka.value"\n{RAISE_LOW}').check(
        [{"level": 7}, {"level": 1}]
    )
    assert (verdict.route, verdict.correction) == ("cleanse", None)
    assert [(each.reading, each.corrected) for each in verdict.defects] == [(0, False), (1, False)]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("record = 'a'\nreadings = 'b'", "not both"),
        ("record = '1 + 1'", "must give a context"),
        ("record = 'a.'", "record: "),
        ("[[kinds]]\nname = 'a'\n[[kinds]]\nname = 'b'", "takes every message"),
        ("[[kinds]]\nname = 'a'\nwhen = 'x'\n[[kinds]]\nname = 'a'", "name is taken"),
        ("[[kinds]]\nname = 'a'\nwen = 'x'", 'did you mean "when"'),
        ("[[kinds]]\nname = 'a'\n[[kinds.events]]\nid = 'x'\nrul = 'y'", 'did you mean "rule"'),
        ("[[kinds]]\nname = 'a'\njudge = false\nkey = 'x'", "remove its key"),
        ("[[kinds]]\nname = 'a'\njudge = false", "no kind uses"),
        (f"record = '{{level: a * 2}}'\n{RAISE_LOW}", "no place to be written"),
        (f"record = 'a'\nkey = 'kafka.value.a.level'\n{RAISE_LOW}", "by its own name"),
    ],
)
def test_mistakes_are_named(tmp_path, settings, said):
    with pytest.raises(RulesError, match=said):
        load(tmp_path, settings)


NOW = datetime.fromtimestamp(1_772_000_000, UTC)


def test_senml_bases_hold_until_they_are_set_again():
    pack = [
        {"bn": "a:", "bt": 1_700_000_000, "bu": "V", "bv": Decimal("0.1")},
        {"n": "x", "v": Decimal("0.2"), "t": 5},
        {"n": "y", "u": "A", "t": -5},
        {"n": "z", "vs": "on"},
        {"bn": "b", "bt": 0, "bs": 10, "bv": 0, "t": -2, "v": 1, "s": 1},
    ]
    assert senml.resolve(pack, NOW) == [
        {"n": "a:y", "u": "A", "t": 1_699_999_995, "v": Decimal("0.1"), "index": 2},
        {"n": "a:z", "u": "V", "t": 1_700_000_000, "vs": "on", "index": 3},
        {"n": "a:x", "u": "V", "t": 1_700_000_005, "v": Decimal("0.3"), "index": 1},
        {"n": "b", "u": "V", "t": 1_771_999_998, "v": 1, "s": 11, "index": 4},
    ]


@pytest.mark.parametrize("pack", [{"n": "a"}, [1], [{"bver": 11, "v": 1}], [{"v": 1, "new_": 1}]])
def test_senml_that_may_not_be_read_is_null(pack):
    assert senml.resolve(pack, NOW) is None


def test_a_long_senml_base_name_is_not_repeated():
    assert senml.resolve([{"bn": "a" * 100_000, "v": 1}], NOW)[0]["n"] is None


def test_a_senml_reading_is_known_by_its_place_in_the_message():
    pack = [{"bn": "a", "bt": 1_772_000_000, "bu": "%RH"}, {"v": 101}, {"v": 50, "t": -9}]
    assert outcome(Gate.load("rules/senml").check(pack)) == ("discard", [("value-impossible", 1)])
