"""What the Python frameworks share: rules written by hand, and the messages for their results."""

import importlib
import json
import time
from pathlib import Path


def rules(name, pack):
    """`MODULE:FUNCTION` takes the pack's path, and gives a function from bytes to its results."""
    module, function = name.split(":")
    return getattr(importlib.import_module(module), function)(Path(pack))


def router(topic, answers, name, pack):
    """A function from a record to its route, its two headers and its events."""
    judge = rules(name, pack)
    known = {
        judge(each["example"].encode()): (
            each["route"],
            ("dq.quality", each["header"].encode()),
            [start.encode() for start in each["events"]],
        )
        for each in json.loads(Path(answers).read_text())
    }
    source = b'{"topic":"%b","partition":%%d,"offset":%%d}' % topic.encode()
    end = (
        b',"topic":"%b","partition":%%d,"time":"%%b","offset":%%d,"timestamp":%%d}' % topic.encode()
    )
    # Like the gate, it does not format the time for each event.
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()).encode()

    def route(value, partition, offset, timestamp):
        name, quality, starts = known[judge(value)]
        headers = [quality, ("dq.source", source % (partition, offset))]
        return name, headers, [each + end % (partition, now, offset, timestamp) for each in starts]

    return route
