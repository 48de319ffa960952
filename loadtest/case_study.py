"""The DMN4DQ authors' records and model, and that model written by hand in Python."""

import itertools
import re
from pathlib import Path
from xml.etree import ElementTree

import orjson


def add_folder_argument(parser):
    parser.add_argument(
        "folder", type=Path, help="holds gate.toml, dmn4dq-v7.dmn and aws-mini.jsonl"
    )


def records(folder, count, repeats=True):
    """The sample over and over, each time with a new id, or with every field made unique."""
    sample = [orjson.loads(line) for line in (folder / "aws-mini.jsonl").read_bytes().splitlines()]
    for number, record in zip(range(count), itertools.cycle(sample)):
        yield orjson.dumps((record if repeats else unique(record, number)) | {"_c0": str(number)})


def unique(record, number):
    def changed(field, value):
        digits = re.match(r"\d+(\.\d+)?", value)
        if field in ("ClockSpeed", "Memory", "PricePerUnit") and digits:
            return f"{digits[0]}{'' if digits[1] else '.'}{number:07}{value[digits.end() :]}"
        return f"{value} {number}"

    return {field: changed(field, value) for field, value in record.items()}


def ranks(model, decision, results):
    """Looks up the texts that a table's first rows list."""
    cells = model.findall(f"{{*}}decision[@name='{decision}']//{{*}}inputEntry/{{*}}text")
    ranked = zip(cells, results, strict=False)
    return {each: rank for cell, rank in ranked for each in re.findall('"(.*?)"', cell.text)}.get


def below(text, limit):
    try:
        return float(text.split(" ", 1)[0]) < limit
    except (AttributeError, ValueError):
        return False


def hand_written(folder):
    """A function from bytes to the route and every decision's result."""
    model = ElementTree.parse(folder / "dmn4dq-v7.dmn").getroot()

    location_rank, family_rank, system_rank = (
        ranks(model, name, ("appropriate", "appropriate enough"))
        for name in ("BRDV02", "BRDV08", "BRDV11")
    )
    is_speed = re.compile(r"\d+\.?\d* GHz").fullmatch
    is_size = re.compile(r"\d+\.?\d* GiB").fullmatch
    blank, loads = ("", " "), orjson.loads

    def judge(value):
        get = loads(value).get
        location, speed, memory = get("Location"), get("ClockSpeed"), get("Memory")
        family, system, price = get("InstanceFamily"), get("OperatingSystem"), get("PricePerUnit")
        v1 = 0 if location is None else 1 if location in blank else 2
        v2 = location_rank(location, "inappropriate")
        v3 = 0 if speed is None else 1 if speed in blank else 2
        v4 = speed is not None and is_speed(speed) is not None
        v5 = 0 if memory is None else 1 if memory in blank else 2
        v6 = memory is not None and is_size(memory) is not None
        v7 = 0 if family is None else 1 if family in blank else 2
        v8 = family_rank(family, "inappropriate")
        if family == "Memory optimized" and below(memory, 64):
            v9 = 0
        elif family == "Compute optimized" and below(speed, 2.9):
            v9 = 1
        elif family == "Storage optimized" and "SSD" not in get("Storage", "SSD"):
            v9 = 2
        else:
            v9 = 3
        v10 = 0 if system is None else 1 if system in blank else 2
        v11 = system_rank(system, "inappropriate")
        v12 = 0 if price is None else 1 if price == "0" or price in blank else 2
        try:
            amount = float(price)
            v13 = "realistic" if amount >= 0 or amount < 10000 else "exaggerated"
        except (TypeError, ValueError):
            v13 = "unrealistic"

        if v1 == v3 == v5 == v7 == v10 == v12 == 2:
            completeness = "adequately complete"
        else:
            completeness = "complete enough" if v3 == v5 == 2 and v12 else "not complete"
        if v13 == "unrealistic":
            accuracy = 0
        elif not (v4 and v6):
            accuracy = 50
        elif v2 == v8 == v11 == "appropriate" and v13 == "realistic":
            accuracy = 100
        else:
            accuracy = 70 if v11 == "appropriate" else 60
        consistency = "consistent" if v9 == 3 else "inconsistent"
        if completeness == "not complete" or accuracy < 50:
            assessment = "non usable"
        elif completeness == "adequately complete" and accuracy == 100 and v9 == 3:
            assessment = "suitable"
        else:
            assessment = "enough quality" if accuracy >= (60 if v9 == 3 else 70) else "bad quality"
        usable = assessment in ("suitable", "enough quality")
        rules = v1, v2, v3, v4, v5, v6, v7, v8, v9, v10, v11, v12, v13
        return (
            "use" if usable else "discard",
            rules,
            completeness,
            accuracy,
            consistency,
            assessment,
        )

    return judge
