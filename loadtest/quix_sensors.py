"""The checks of rules/sensors, written by hand for Quix Streams and its own state store.

Usage: python quix_sensors.py BOOTSTRAP TOPIC PREFIX DEVICES_CSV STATE_FOLDER

It routes and corrects as the gate does, exactly once. It writes no events, headers or metrics,
and does not watch for silence.
"""

import csv
import re
import sys
from datetime import UTC, datetime

import orjson
from quixstreams import Application

SENTINELS = {-127, 85, -999, -9999, 6553.5}
MONTHS = [(-25, 25), (-25, 25), (-15, 30), (-10, 35), (-5, 38), (0, 42)]
MONTHS += [(3, 45), (3, 45), (-2, 40), (-8, 34), (-15, 28), (-25, 25)]
WITH_UNIT = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?) ?°?([CF])").fullmatch
COMMIT_SECONDS = 1.0
GOOD, DOUBTFUL, BAD = range(3)
ROUTES = ("use", "cleanse", "discard")


def accuracy(reading, time, device, history):
    readings, good, elapsed = history["readings"], history["good"], history["elapsed"]
    if device and not device[1] <= reading <= device[2]:
        return BAD
    distances = [
        abs(reading - each)
        for each in (readings[-1] if readings else None, good)
        if each is not None
    ]
    spike = min(distances, default=0)
    run = [*readings, reading]
    short, long = run[-5:], run[-8:]
    short_span = max(short) - min(short) if len(short) == 5 and None not in short else 1
    long_span = max(long) - min(long) if len(long) == 8 and None not in long else 1
    if spike > 15 or long_span < 0.001:
        return BAD
    low, high = MONTHS[datetime.fromtimestamp(time, UTC).month - 1]
    is_quick = good is not None and elapsed > 0 and abs(reading - good) / elapsed > 0.1
    is_odd = not (-30 <= reading <= 50 and low <= reading <= high)
    return (
        DOUBTFUL
        if is_odd or spike > 5 or is_quick or short_span < 0.001 or long_span < 0.0299999
        else GOOD
    )


def grade(record, time, now, device, history):
    """The grade, and the reading to remember."""
    temperature, site = record.get("temperature"), record.get("site")
    reading = (
        temperature if type(temperature) in (int, float) and temperature not in SENTINELS else None
    )
    if time - now > 300 or time in history["times"]:
        return BAD, reading
    if reading is None:
        return DOUBTFUL if type(temperature) is str and WITH_UNIT(temperature) else BAD, None
    is_doubtful = not device or site != device[0] or history["elapsed"] < 0
    return max(accuracy(reading, time, device, history), is_doubtful), reading


def corrected(record, device):
    mended = dict(record)
    if type(record.get("temperature")) is str and (match := WITH_UNIT(record["temperature"])):
        degrees = float(match[1])
        mended["temperature"] = round((degrees - 32) / 1.8, 2) if match[2] == "F" else degrees
    if device and not record.get("site"):
        mended["site"] = device[0]
    return mended


def main(bootstrap, topic, prefix, devices_csv, state_folder):
    with open(devices_csv) as file:
        rows = csv.DictReader(file)
        devices = {
            r["device_id"]: (r["site"], float(r["lowest"]), float(r["highest"])) for r in rows
        }

    def judge(value, key, timestamp, headers, state):
        try:
            record = orjson.loads(value)
        except orjson.JSONDecodeError:
            return "discard", value
        time, device = record["measured_at"], devices.get(record["device_id"])
        time = datetime.fromisoformat(time).timestamp() if type(time) is str else time
        history = state.get("history") or {"readings": [], "times": [], "good": None, "used": None}
        history["elapsed"] = time - history["used"] if history["used"] else 0
        result, reading = grade(record, time, timestamp / 1000, device, history)
        if result == DOUBTFUL and (mended := corrected(record, device)) != record:
            second, mended_reading = grade(mended, time, timestamp / 1000, device, history)
            if second == GOOD:
                result, reading, value = GOOD, mended_reading, orjson.dumps(mended)
        history["readings"] = [*history["readings"][-6:], reading]
        history["times"] = [*history["times"][-7:], time]
        if result == GOOD:
            history["good"], history["used"] = reading, time
        state.set("history", history)
        return ROUTES[result], value

    app = Application(
        bootstrap,
        consumer_group=f"gate.{prefix}",
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=COMMIT_SECONDS,
        state_dir=state_folder,
        consumer_extra_config={"fetch.queue.backoff.ms": 5},
        producer_extra_config={"compression.type": "lz4"},
        loglevel="WARNING",
    )
    outputs = {route: app.topic(f"{prefix}.{route}", value_serializer="bytes") for route in ROUTES}
    judged = app.dataframe(app.topic(topic, value_deserializer="bytes")).apply(
        judge, stateful=True, metadata=True
    )
    for route, output in outputs.items():
        judged.filter(lambda pair, route=route: pair[0] == route).apply(
            lambda pair: pair[1]
        ).to_topic(output)
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
