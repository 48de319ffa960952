"""The rules of `rules/servers`, written by hand in Python."""

import re
from xml.etree import ElementTree

import orjson

from loadtest.case_study import below, ranks

GOOD, FAIR, BAD = "appropriate", "sufficiently appropriate", "inappropriate"


def hand_written(folder):
    """A function from bytes to the route and every decision's result."""
    model = ElementTree.parse(folder / "servers.dmn").getroot()
    location_rank, family_rank, system_rank = (
        ranks(model, name, (GOOD, FAIR)) for name in ("LocationKnown", "FamilyKnown", "SystemKnown")
    )
    is_speed = re.compile(r"[0-9]+(?:\.[0-9]+)? GHz").fullmatch
    is_size = re.compile(r"[0-9]+(?:\.[0-9]+)? GiB").fullmatch
    loads = orjson.loads

    def judge(value):
        get = loads(value).get
        location, speed, memory = get("Location"), get("ClockSpeed"), get("Memory")
        family, system = get("InstanceFamily"), get("OperatingSystem")
        v1 = 0 if location is None else 2 if location.strip() else 1
        v2 = location_rank(location, BAD)
        v3 = 0 if speed is None else 2 if speed.strip() else 1
        v4 = speed is not None and is_speed(speed) is not None
        v5 = 0 if memory is None else 2 if memory.strip() else 1
        v6 = memory is not None and is_size(memory) is not None
        v7 = 0 if family is None else 2 if family.strip() else 1
        v8 = family_rank(family, BAD)
        if family == "Memory optimized" and below(memory, 64):
            v9 = 0
        elif family == "Compute optimized" and below(speed, 2.9):
            v9 = 1
        else:
            v9 = 2 if family == "Storage optimized" and "SSD" not in (get("Storage") or "") else 3
        v10 = 0 if system is None else 2 if system.strip() else 1
        v11 = system_rank(system, BAD)
        try:
            price = float(get("PricePerUnit"))
        except (TypeError, ValueError):
            v12, v13 = 0, "unrealistic"
        else:
            v12 = 2 if price else 1
            is_possible = 0 < price <= 99999.9
            v13 = (
                ("realistic" if price < 10000 else "exaggerated") if is_possible else "unrealistic"
            )

        if v1 == v3 == v5 == v7 == v10 == v12 == 2:
            completeness = "suitably complete"
        else:
            completeness = "sufficiently complete" if v3 == v5 == 2 and v12 else "not complete"
        if v13 == "unrealistic" or v8 == BAD or v11 == BAD:
            accuracy = 0
        elif v2 == BAD or not (v4 and v6):
            accuracy = 50
        else:
            accuracy = 100 if v2 == v8 == v11 == GOOD and v13 == "realistic" else 70
        consistency = "consistent" if v9 == 3 else "inconsistent"
        if completeness == "not complete" or accuracy < 50 or v9 != 3:
            assessment, route = "non-usable", "discard"
        elif accuracy == 50:
            assessment, route = "bad quality", "cleanse"
        else:
            is_best = completeness == "suitably complete" and accuracy == 100
            assessment, route = "suitable" if is_best else "sufficient quality", "use"
        rules = v1, v2, v3, v4, v5, v6, v7, v8, v9, v10, v11, v12, v13
        return route, rules, completeness, accuracy, consistency, assessment

    return judge
