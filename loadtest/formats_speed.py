"""`gate run` on nested uplinks and registry formats, beside a loop that only decodes and writes."""

import argparse
import sys
import tempfile
from pathlib import Path

from gate import Gate, Schemas
from loadtest import case_study, formats
from loadtest.run_speed import GOAL, TOPIC, beside_the_loop, fill, save_answers
from tests.support.kafka import Kafka
from tests.support.registry import Registry


def main(folder, names, count, rounds):
    ratios = []
    with Kafka() as kafka, Registry() as registry, tempfile.TemporaryDirectory() as scratch:
        for name in names:
            feed, answers = formats.FEEDS[name](folder, registry, scratch), Path(scratch, "answers")
            fill(kafka, feed.values(count), keys=formats.DEVICES)
            gate = Gate.load(feed.pack, schemas=Schemas(registry.url) if feed.has_schema else None)
            save_answers(answers, gate, feed.values(count), feed.make_decoder)
            options = ["--schema-registry", registry.url] * feed.has_schema
            ours, plain = beside_the_loop(kafka, feed.pack, answers, count, rounds, options=options)
            print(f"{name}: gate {ours:,.0f}, loop {plain:,.0f}, ratio {ours / plain:.0%}")
            ratios.append(ours / plain)
            kafka.admin.delete_topics([TOPIC])[TOPIC].result()
    return min(ratios) >= GOAL


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    case_study.add_folder_argument(parser)
    parser.add_argument("--only", choices=formats.FEEDS, action="append")
    parser.add_argument("--records", type=int, default=400_000)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    sys.exit(not main(given.folder, given.only or formats.FEEDS, given.records, given.rounds))
