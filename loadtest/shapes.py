"""Packs and records that are unlike the case study. Each shape gives a pack and endless records."""

import itertools
import random

import orjson

from gate.demo import fleet
from loadtest import case_study
from tests.support.models import decision, level_pack, table, write_pack


def of_rules(folder, rules):
    """Each rule is an expression and the test that it must pass. Any failure discards."""
    names = [f"R{n}" for n in range(len(rules))]
    tables = [
        decision(name, table([given], [[test, "true"], ["-", "false"]]))
        for name, (given, test) in zip(names, rules, strict=True)
    ]
    rows = [[*["true"] * len(names), '"use"'], [*["-"] * len(names), '"discard"']]
    return write_pack(folder, *tables, decision("Route", table(names, rows), names))


def _drawn(record):
    dice = random.Random(1)
    return (orjson.dumps(record(dice) | {"id": n}) for n in itertools.count())


def no_repeats(case, _):
    return case, case_study.records(case, 10**9, repeats=False)


def all_bad(case, _):
    return case, _drawn(lambda dice: {"Memory": "much", "PricePerUnit": f"x{dice.random()}"})


def many_profiles(_, folder):
    pack = of_rules(folder, [(f"f{n}: number", "< 70") for n in range(14)])
    return pack, _drawn(lambda dice: {f"f{n}": dice.randrange(100) for n in range(14)})


def large_records(_, folder):
    log = [{"at": n, "text": "a line of a device's log, é"} for n in range(1000)]
    return level_pack(folder), _drawn(lambda dice: {"log": log, "level": dice.randrange(99)})


def deep_records(_, folder):
    def record(dice):
        value = dice.randrange(100)
        for _ in range(40):
            value = {"a": value, "beside": [1, 2]}
        return value

    return of_rules(folder, [(".".join("a" * 40), "< 95")]), _drawn(record)


def dates_and_arithmetic(_, folder):
    rules = [
        ("date and time(sent) - date and time(taken)", '< duration("PT50M")'),
        ("date(due)", '> date("2026-01-02")'),
        ("abs(price * count * 1.19 - total)", "< 0.01"),
    ]

    def record(dice):
        day, price, count = f"2026-01-{dice.randint(1, 28):02}", dice.randrange(9999) / 100, 3
        times = (f"{day}T08:{dice.randrange(60):02}:{dice.randrange(60):02}Z" for _ in range(2))
        amounts = {"price": price, "count": count, "total": round(price * count * 1.19, 2)}
        return dict(zip(("taken", "sent"), times, strict=True)) | {"due": day} | amounts

    return of_rules(folder, rules), _drawn(record)


def many_tables(_, folder):
    pack = of_rules(folder, [(f"f{n}: number", "< 999") for n in range(200)])
    return pack, _drawn(lambda dice: {f"f{n}": dice.randrange(1000) for n in range(200)})


def many_rows(_, folder):
    rows = [[f'"m{n // 5}"', f"[{n % 5 * 20}..{n % 5 * 20 + 19}]", "true"] for n in range(5000)]
    rule = decision("Known", table(["model: string", "size: number"], [*rows, ["-", "-", "false"]]))
    top = table(["Known"], [["true", '"use"'], ["-", '"discard"']])
    return write_pack(folder, rule, decision("Route", top, ["Known"])), _drawn(
        lambda dice: {"model": f"m{dice.randrange(1050)}", "size": dice.randrange(100)}
    )


def history_and_look_ups(*_):
    return fleet.PACK, (value for _, value, _ in fleet.readings(1))


SHAPES = {
    each.__name__.replace("_", "-"): each
    for each in (
        no_repeats,
        all_bad,
        many_profiles,
        large_records,
        deep_records,
        dates_and_arithmetic,
        many_tables,
        many_rows,
        history_and_look_ups,
    )
}
