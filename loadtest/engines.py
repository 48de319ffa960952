"""`Gate.check` beside other engines, from a record's bytes to every decision's result.

A peer is a process. It reads a count, and prints the results of that many records. Then for each
number of seconds that it reads, it judges for that long and prints the microseconds per record.
"""

import collections
import contextlib
import itertools
import json
import re
import statistics
import subprocess
import tempfile
import time

from gate import UsageError
from loadtest.peers import by_hand, installing, models
from loadtest.table import Row, Unavailable
from loadtest.workload import CHECKED

GOALS = {"by hand": 1.5, "zen-engine": 150, "Drools": 10, "Camunda": 10}
WARM_UP_SECONDS = {"Drools": 30, "Camunda": 30}
_RECORDS, _ROUND_SECONDS = 100_000, 1


def java_arguments(engine, work, scratch):
    model = work.model
    with contextlib.suppress(models.Untranslatable):
        if engine == "Drools":
            translated = models.standard_dmn(model, work.gate.fields)
        else:
            translated = models.for_camunda(model)
        (model := scratch / f"{engine}.dmn").write_text(translated, "utf-8")
    return [engine, model, json.dumps(work.decisions)]


def _command(name, work, scratch):
    if name in installing.ENGINES:
        java = installing.java_with(name, "Judge", scratch)
        return [*java, *java_arguments(name, work, scratch)]
    (graph := scratch / "graph.json").write_text(models.zen_graph(work.model))
    python = installing.python_with(installing.ZEN)
    return [python, "-m", "loadtest.peers.zen_judge", graph, json.dumps(work.decisions)]


def _difference(work, ours, theirs):
    name, own, other = next(
        each for each in zip(work.decisions, ours, theirs, strict=True) if each[1] != each[2]
    )
    return f"{name} is {json.dumps(other)} and not {json.dumps(own)}"


@contextlib.contextmanager
def _process(name, work, scratch):
    """Gives a timer, and a difference for each checked record that got other results."""
    command = [*_command(name, work, scratch), scratch / "records.jsonl"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stderr=log, **pipes) as peer,
    ):

        def reply():
            if line := peer.stdout.readline():
                return json.loads(line)
            log.seek(0)
            causes = [line.strip() for line in log if re.match(r"\S.*(Exception|Error)", line)]
            raise Unavailable(f"it fails: {causes[-1][:200] if causes else 'with no message'}")

        def timer(seconds):
            print(seconds, file=peer.stdin)
            return reply()

        try:
            print(CHECKED, file=peer.stdin)
            pairs = [(own, reply()) for own in work.results(CHECKED)]
            yield timer, [_difference(work, *pair) for pair in pairs if pair[0] != pair[1]]
        finally:
            peer.kill()


def _timer(judge, values):
    parts = itertools.cycle([values[at : at + 1000] for at in range(0, len(values), 1000)])

    def timer(seconds):
        started, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - started) < seconds:
            collections.deque(map(judge, part := next(parts)), maxlen=0)
            count += len(part)
        return elapsed / count * 1e6

    return timer


def hand_written(work):
    """They are taken to agree if the first of their results is the route, and they part the
    records into the same groups as the gate's results do."""
    if not work.by_hand:
        raise Unavailable("give BY_HAND, or --by-hand")
    try:
        judge = by_hand.rules(work.by_hand, work.pack)
        answers = [(*judge(line),) for line in work.lines]
        pairs = set(zip(answers, (each.profile for each in work.verdicts), strict=True))
    except Exception as error:
        raise UsageError(f"--by-hand {work.by_hand}: {error!r}; see --help") from None
    theirs, ours = map(set, zip(*pairs, strict=True))
    if not len(pairs) == len(theirs) == len(ours) or any(a[0] != b.route for a, b in pairs):
        raise Unavailable("the rules by hand disagree with the pack")
    return judge


def compare(work, scratch, rounds):
    values = work.values(_RECORDS)
    (scratch / "records.jsonl").write_bytes(b"\n".join(values))
    ours = _timer(work.gate.check, values)
    for name, goal in GOALS.items():
        row = Row(name, "µs a record", goal, less_is_better=True)
        with row.attempt(models.Untranslatable), contextlib.ExitStack() as stack:
            if name == "by hand":
                theirs = _timer(hand_written(work), values)
            else:
                theirs, differing = stack.enter_context(_process(name, work, scratch))
                if differing:
                    commonest = statistics.mode(differing)
                    row.note = f"{len(differing)} of {CHECKED} differ; most often {commonest}"
                if len(differing) > CHECKED / 2:
                    raise Unavailable(row.note)
            ours(1), theirs(WARM_UP_SECONDS.get(name, 1))
            row.pairs = [(ours(_ROUND_SECONDS), theirs(_ROUND_SECONDS)) for _ in range(rounds)]
        yield row
