import json
import pickle
from decimal import Decimal

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gate
from gate import Gate
from gate.quality import memo
from tests.support import strategies
from tests.support.models import decision, level_pack, table, write_model, write_pack

SERVER = {
    "Location": "EU (Paris)",
    "InstanceFamily": "Memory optimized",
    "ClockSpeed": "2.5 GHz",
    "Memory": "128 GiB",
    "Storage": "EBS only",
    "OperatingSystem": "Linux",
    "PricePerUnit": "1.5",
}
ALWAYS_USE = '"use"'


def ids(verdict):
    return [defect.id for defect in verdict.defects]


@pytest.mark.parametrize(
    ("change", "route", "assessment", "defects"),
    [
        ({}, "use", "suitable", []),
        ({"OperatingSystem": "SUSE"}, "use", "sufficient quality", ["system-uncommon"]),
        ({"PricePerUnit": 10000}, "use", "sufficient quality", ["price-exaggerated"]),
        ({"ClockSpeed": "2.5GHz"}, "cleanse", "bad quality", ["clock-speed-format"]),
        ({"Location": " "}, "cleanse", "bad quality", ["location-missing"]),
        ({"ClockSpeed": None}, "discard", "non-usable", ["clock-speed-missing"]),
        ({"PricePerUnit": "0.0"}, "discard", "non-usable", ["price-missing"]),
        ({"PricePerUnit": 100000}, "discard", "non-usable", ["price-unrealistic"]),
        ({"Memory": "63.9 GiB"}, "discard", "non-usable", ["family-inconsistent"]),
        ({"InstanceFamily": "Compute optimized"}, "discard", "non-usable", ["family-inconsistent"]),
        ({"InstanceFamily": "Storage optimized"}, "discard", "non-usable", ["family-inconsistent"]),
        ({"InstanceFamily": "General purpose", "Memory": "1 GiB"}, "use", "suitable", []),
    ],
)
def test_the_servers_pack_follows_the_paper(servers, change, route, assessment, defects):
    verdict = Gate.load(servers).check(json.dumps(SERVER | change).encode())
    assert (verdict.route, verdict.results["Assessment"], ids(verdict)) == (
        route,
        assessment,
        defects,
    )
    assert len(verdict.results) == 18


def test_the_servers_pack_is_valid_dmn_and_means_the_same_to_camunda(servers, shared):
    from lxml import etree

    etree.XMLSchema(file=str(shared / "tck/DMN13.xsd")).assertValid(
        etree.parse(servers / "servers.dmn")
    )
    standard, camunda = (
        gate.load_model(servers / "servers.dmn", dialect=each) for each in ("standard", "camunda")
    )
    for record in map(json.loads, (shared / "case-study/aws-mini.jsonl").read_text().splitlines()):
        assert standard.evaluate(record) == camunda.evaluate(record)


def test_the_case_study_has_twelve_profiles_and_staged_defects(shared):
    judge = Gate.load(shared / "case-study")
    verdicts = list(
        map(judge.check, (shared / "case-study/aws-mini.jsonl").read_bytes().splitlines())
    )
    assert sum(verdict.route == "use" for verdict in verdicts) == 319
    assert len({verdict.profile for verdict in verdicts}) == 12
    assert not any(
        {"clock-speed-missing", "clock-speed-format"} <= set(ids(each)) for each in verdicts
    )


@pytest.mark.parametrize(
    "value", [b'{"level": 5}', '{"level": 5}', bytearray(b'{"level": 5}'), {"level": 5.0}]
)
def test_a_record_may_be_bytes_text_or_a_dict(pack, value):
    verdict = Gate.load(pack).check(value)
    assert (verdict.route, verdict.results) == ("cleanse", {"Level": "low", "Route": "cleanse"})


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"", "empty"),
        (b"{'level': 50}", "not-json"),
        (b'{"level": 50} x', "not-json"),
        (b'{"level": 50, "other": NaN}', "not-json"),
        (b'{"level": 50, "other": "\xc3"}', "not-utf-8"),
        (b'\xef\xbb\xbf{"level": 50}', "byte-order-mark"),
        (b"null", "not-an-object"),
        (b'{"other": ' + b"[" * 10**6 + b"]" * 10**6 + b"}", "too-deep"),
        (b'{"level": ' + b"9" * 5000 + b"}", "huge-number"),
        (b'{"level": 1e99999999999999999999}', "huge-number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_value_that_is_no_record_is_discarded_with_its_cause(pack, value, cause):
    verdict = Gate.load(pack).check(value)
    assert (verdict.route, ids(verdict), verdict.defects[0].cause) == (
        "discard",
        ["gate.undecodable"],
        cause,
    )


def test_a_shared_verdict_cannot_be_changed_and_can_be_sent(pack):
    verdict = Gate.load(pack).check({"level": 5})
    with pytest.raises(TypeError):
        verdict.results["Level"] = "fine"
    assert pickle.loads(pickle.dumps(verdict)) == verdict
    assert json.loads(json.dumps(verdict.results)) == verdict.results


def one_rule(folder, rule, settings="", top=ALWAYS_USE, **options):
    elements = decision("Rule", rule), decision("Top", top, ["Rule"])
    return Gate.load(write_pack(folder, *elements, settings=settings), **options)


def test_numbers_keep_their_digits_and_odd_field_names_are_read(tmp_path):
    judge = one_rule(tmp_path, '`a"b` + 0.2 = 0.3 and sim = 89014103211118510721')
    assert ids(judge.check(rb'{"a\"b": 0.1, "sim": 89014103211118510721}')) == []
    assert ids(judge.check(rb'{"a\"b": 0.1, "sim": 89014103211118510720}')) == ["Rule"]


@pytest.mark.parametrize(
    ("x", "cause"), [(None, "missing"), ("text", "wrong-type"), (0, "arithmetic")]
)
def test_a_rule_that_gives_null_holds_its_record(tmp_path, x, cause):
    verdict = one_rule(tmp_path, "1 / x > 0").check({"x": x})
    assert (verdict.route, ids(verdict), verdict.defects[0].cause) == (
        "cleanse",
        ["gate.null-result"],
        cause,
    )


def test_a_limit_in_a_helper_holds_the_record_whatever_the_rule_makes_of_it(tmp_path):
    helper, rule = (
        decision("Helper", "for i in 1..n return i"),
        decision("Rule", "Helper != 0", ["Helper"]),
    )
    judge = Gate.load(write_pack(tmp_path, helper, rule, decision("Top", ALWAYS_USE, ["Rule"])))
    verdict = judge.check({"n": 5 * 10**9})
    assert (verdict.route, ids(verdict), verdict.defects[0].rule) == (
        "cleanse",
        ["gate.limit"],
        "Rule",
    )


@pytest.mark.parametrize(
    ("rule", "x"),
    [
        (r'matches(x, "(\d+(?:\.?)\d* GHz)$")', "1" * 1_000_000 + "x GHz"),
        ('matches(x, "(a+)+$")', "a" * 40 + "!"),
        ('matches(x, "^(a|a?)+$")', "a" * 400 + "!"),
        ("count(for i in 1..x return i) < 0", 4_000_000_000),
        ("floor(x) + modulo(x, 7) + x ** x + sqrt(x) < 0", Decimal("1e999999999")),
        ("string length(string(x)) < 0", Decimal("1e999999999")),
        ("exp(x) + log(x) + 2 ** x < 0", Decimal("1." + "7" * 1_000_000)),
    ],
    ids=range(7),
)
def test_a_costly_record_gets_a_verdict(tmp_path, rule, x):
    assert len(one_rule(tmp_path, rule).check({"x": x}).defects) == 1


def test_a_result_off_its_scale_is_a_defect_whose_text_stays_out_of_the_profile(tmp_path):
    scale = '[scales]\nRule = [["fine", "not applicable"], "bad"]'
    judge = one_rule(tmp_path, "x", scale, top='if Rule = "odd" then "cleanse" else "use"')
    assert ids(judge.check({"x": "not applicable"})) == []
    odd, other, another = (judge.check({"x": text}) for text in ("odd", "secret", [1]))
    assert (odd.route, other.route, ids(other)) == ("cleanse", "use", ["Rule"])
    assert other.results["Rule"] == "secret"
    assert other.profile is another.profile and "secret" not in repr(other.profile)


def test_no_record_is_held_or_discarded_without_a_defect(tmp_path):
    judge = Gate.load(write_model(tmp_path / "lone.dmn", decision("Top", "x")))
    assert ids(judge.check({"x": "use"})) == []
    assert ids(judge.check({"x": "cleanse"})) == ["gate.not-usable"]
    for unnamed in ("else", None, 1):
        verdict = judge.check({"x": unnamed})
        assert (verdict.route, ids(verdict)) == ("discard", ["gate.no-route"])


def test_priorities_are_no_scale(tmp_path):
    rule = table(["x"], [["1", '"bad"'], ["-", '"fine"']], "PRIORITY", values='"bad", "fine"')
    assert ids(one_rule(tmp_path, rule).check({"x": 2})) == []


def test_an_upper_tier_that_reads_the_record_is_not_taken_from_the_profile(tmp_path):
    judge = one_rule(tmp_path, "x > 0", top='if Rule and y > 5 then "use" else "discard"')
    assert [judge.check({"x": 1, "y": y}).route for y in (9, 1, 9)] == ["use", "discard", "use"]


def test_the_cache_tells_true_from_one_and_never_holds_the_clock_or_a_lookup(tmp_path):
    judge = one_rule(tmp_path, "x = true")
    assert [judge.check({"x": x}).results["Rule"] for x in (True, 1, "true", True)] == [
        True,
        None,
        None,
        True,
    ]
    judge = one_rule(tmp_path, 'x = "a" and now() > @"2001-01-01T00:00:00Z"')
    assert [judge.check({"x": "a"}, time=time).results["Rule"] for time in (0, 10**13)] == [
        False,
        True,
    ]
    answers = iter([True, False, True])
    judge = one_rule(tmp_path, "ask(x) = true", functions={"ask": lambda _: next(answers)})
    assert [judge.check({"x": "a"}).results["Rule"] for _ in range(2)] == [True, False]
    judge = one_rule(
        tmp_path, "ask(x) = true", functions={"ask": gate.pure(lambda _: next(answers))}
    )
    assert [judge.check({"x": "a"}).results["Rule"] for _ in range(2)] == [True, True]


def test_the_cache_gives_up_on_values_that_do_not_repeat_and_keeps_those_that_do():
    def computed(keys):
        calls, look_up = [], []
        cache = memo.Memo(lambda key: calls.append(key) or 1, look_up.append)
        for key in keys:
            assert look_up[-1](key) or cache.miss(key)
        return calls

    assert computed([*map(str, range(20_000)), "again", "again"]).count("again") == 2
    assert computed(key for n in range(20_000) for key in (str(n), "often")).count("often") < 5
    assert len(computed(["x" * 10_000] * 2)) == 2


def test_the_cache_steps_out_of_the_way_of_numbers():
    look_up, compute = [], lambda _: 1
    cache = memo.Memo(compute, look_up.append)
    for number in range(2000):
        assert look_up[-1](number) or cache.miss(number)
    assert look_up[-1] is compute


@pytest.fixture(scope="module")
def both_ways(tmp_path_factory, servers):
    elements = [
        decision("Helper", "get or else(b, c)"),
        decision("Echo", "a"),
        decision("Positive", "Helper > 0", ["Helper"]),
        decision(
            "Score",
            "(if Positive then 1 else 0) + (if Echo = 1 then 2 else 0)",
            ["Echo", "Positive"],
        ),
        decision("Top", 'if Score > 1 or Echo = "b" then "use" else "discard"', ["Score", "Echo"]),
    ]
    folder = write_pack(
        tmp_path_factory.mktemp("p"), *elements, settings='[scales]\nEcho = [1, true, "a"]'
    )
    levels = level_pack(tmp_path_factory.mktemp("p"))
    return [
        (Gate.load(each), Gate.load(each, optimise=False)) for each in (folder, levels, servers)
    ]


@settings(max_examples=400)
@given(st.lists(strategies.json_values, min_size=7, max_size=7))
def test_the_fast_path_gives_the_plain_paths_verdict_on_any_json(both_ways, values):
    for quick, plain in both_ways:
        record = dict(zip(quick.fields, values, strict=False))
        encoded = msgspec.json.Encoder(decimal_format="number").encode(record)
        assert quick.check(encoded) == quick.check(record) == plain.check(encoded)
        assert quick.check(encoded).profile.header == plain.check(encoded).profile.header


def test_a_limit_in_a_helper_lets_no_text_of_the_record_into_the_profile(tmp_path):
    elements = [
        decision("Helper", "count(for i in 1..n return i)"),
        decision("Rule", 'if Helper > 0 then "fine" else name', ["Helper"]),
        decision("Assessment", "Rule", ["Rule"]),
        decision("Top", ALWAYS_USE, ["Assessment"]),
    ]
    judge = Gate.load(write_pack(tmp_path, *elements, settings='[scales]\nRule = ["fine"]'))
    assert "secret" not in repr(judge.check({"n": 10**10, "name": "secret"}).profile)


def test_each_record_gets_its_own_time_however_the_rules_loop(tmp_path):
    judge = one_rule(
        tmp_path,
        "sort(x, function(a, b) a < b)[1] = 1 and (every i in 1..n, j in 1..n satisfies true)",
    )
    assert ids(judge.check({"x": [2, 1], "n": 900_000})) == ["gate.limit"]
    assert ids(judge.check({"x": [2, 1], "n": 1})) == []


@pytest.mark.parametrize(
    ("rule", "x"),
    [
        ("count(distinct values(x)) > 0", [n * (2**61 - 1) for n in range(100_000)]),
        ("count(for i in 1..9000 return x + string(i)) > 0", "a" * 900_000),
        ('matches(x, "[0-9a-f]{8192}[0-9a-f]{8192}[x-z]")', "a" * 5_000_000),
    ],
    ids=range(3),
)
def test_work_that_only_looks_small_reaches_a_limit(tmp_path, rule, x):
    assert ids(one_rule(tmp_path, rule).check({"x": x})) == ["gate.limit"]


def test_a_shared_verdicts_lists_cannot_be_changed_and_a_default_may_be_null(tmp_path):
    listed = table(["Rule"], [["true", "1"]], "COLLECT", default='split(string(Rule), ",")')
    elements = (
        decision("Rule", "x > 0"),
        decision("List", listed, ["Rule"]),
        decision("Top", ALWAYS_USE, ["List"]),
    )
    judge = Gate.load(write_pack(tmp_path, *elements))
    assert judge.check({"x": object()}).results["List"] is None
    with pytest.raises(TypeError):
        judge.check({"x": 1}).results["List"].append(2)
