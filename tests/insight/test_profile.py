import json
import random

import pytest

from tests.support.commands import gate, gate_json


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    chance, path = random.Random(1), tmp_path_factory.mktemp("orders") / "orders.jsonl"
    records = [
        {
            "order": n // 4,
            "line": n % 4 if n != 1 else 0,
            "to": {
                "country": (country := ("DE", "FR", "US")[n % 3]),
                "code": f"{country}-{n % 97:03}",
            },
            "currency": "CHF" if n == 30 else "USD" if country == "US" else "EUR",
            "amount": round(10 ** chance.uniform(0, 4), 2),
            "made up": chance.randrange(1, 1000) if n % 2 else "5",
            "tags": [{"name": "a"}] * (n % 3),
        }
        | ({"note": "x"} if n % 4 == 0 else {})
        for n in range(2000)
    ]
    path.write_text("\n".join(map(json.dumps, records)) + "\nbroken\n")
    return path, records


def listed(*arguments):
    return [json.loads(line)["place"] for line in gate("profile", *arguments)[1].splitlines()]


def test_each_field_is_described(orders):
    report, amounts = gate_json("profile", orders[0]), [each["amount"] for each in orders[1]]
    fields = report["fields"]
    assert (report["records"], report["unreadable"], fields["note"]["fill_rate"]) == (2000, 1, 0.25)
    amount = fields["amount"]
    assert (float(amount["minimum"]), float(amount["maximum"])) == (min(amounts), max(amounts))
    assert amount["mean"] == pytest.approx(sum(amounts) / 2000)
    assert amount["benford"]["conforms"] and not fields["made up"]["benford"]["conforms"]
    assert fields["made up"]["types"] == {"number": 1000, "number as text": 1000}
    assert fields["to.code"]["patterns"] == {"A-999": 2000}
    assert fields["to.country"]["frequent"] == {"DE": 667, "FR": 667, "US": 666}
    assert fields["tags[].name"]["filled"] == 1999
    assert "to.code" in gate("profile", orders[0])[1]


def test_keys_and_rules_are_found_with_the_records_that_break_them(orders):
    report = gate_json("profile", orders[0], "--target", "currency")
    assert {"fields": ["order", "line"], "breaking": 2} in report["keys"]
    assert listed(orders[0], "--key", "order,line") == ["line 1", "line 2"]
    number, rule = next(
        (n, r) for n, r in enumerate(report["rules"], 1) if r["if"] == {"to.country": "DE"}
    )
    assert (rule["then"], rule["correctness"], rule["mass"]) == (
        {"currency": ["EUR"]},
        1 - 1 / 667,
        667 / 2000,
    )
    assert listed(orders[0], "--target", "currency", "--rule", number) == ["line 31"]


def test_two_fields_are_counted_against_each_other(orders):
    counts = gate_json("profile", orders[0], "--cross", "to.country", "currency")
    assert {"values": ["DE", "CHF"], "count": 1} in counts and sum(
        c["count"] for c in counts
    ) == 2000
    assert "2,000" in gate("profile", orders[0], "--cross", "to.country", "currency")[1]


def test_two_sources_are_matched_with_what_is_left_on_either_side(orders, tmp_path):
    (tmp_path / "known.csv").write_text("No;name\n" + "".join(f"{n},0;x\n" for n in range(1, 501)))
    left, right = gate_json(
        "profile",
        orders[0],
        "--key",
        "order",
        "--match",
        tmp_path / "known.csv",
        "--match-key",
        "No",
    )
    assert (left["matched"], left["left_over"], left["most_for_a_key"]) == (1996, 4, 4)
    assert [each["place"] for each in right["records"]] == ["line 501"]
