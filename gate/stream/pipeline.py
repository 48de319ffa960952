"""One batch's way: read, judge, write, commit, count."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future

from confluent_kafka import KafkaException

from gate.errors import GateError, RegistryUnavailable
from gate.quality.abort import AbortWatch
from gate.quality.totals import count_profiles
from gate.quality.verdict import Profile
from gate.records.faults import Fault
from gate.stream.batch import Batch, BatchLimit, Partition, Run
from gate.stream.delivery import RolledBack
from gate.stream.link import Link
from gate.stream.rules import Rules
from gate.stream.settings import RunSettings
from gate.stream.silence import Changes, SilenceWatch
from gate.stream.status import SharedStatus
from gate.stream.writer import Produce

_REGISTRY_RETRY_SECONDS = 1.0

log = logging.getLogger("gate")


class Pipeline:
    """For one connection and one version of the rules."""

    def __init__(
        self,
        settings: RunSettings,
        link: Link,
        rules: Rules,
        status: SharedStatus,
        limit: BatchLimit,
        is_halted: Callable[[], bool],
    ) -> None:
        self._settings, self._link, self._rules = settings, link, rules
        self._status, self._is_halted = status, is_halted
        self._limit = limit
        self.awaits_registry = status.snapshot().awaits_registry
        self._has_met_frames = False
        link.adopt(rules.gate.pack)
        silence = rules.gate.pack.silence
        self._silence = None
        if silence and link.states:
            self._silence = SilenceWatch(silence, rules.events, settings, link.states, link.scanner)

    def read(self, wait: float) -> Batch | None:
        messages = self._link.reader.poll(self._limit.records, wait)
        if not messages or self._is_halted():
            return None
        batch = Batch(messages, one_topic=len(self._settings.inputs) == 1)
        batch.is_full = len(messages) == self._limit.records
        if self._link.states:  # Then nothing is read ahead, so no transaction is open.
            self._link.make_room(batch.starts)
        try:
            self._catch_up()
            batch.judge(self._judge)
        except RegistryUnavailable as error:
            if self._link.states:
                self._link.states.roll_back()
            self._link.reader.go_back(batch.starts)
            self._pause(error)
            return None
        if self.awaits_registry:
            self._pause(None)
        return batch

    def commit(self, batch: Batch, may_read_ahead: bool) -> Batch | None:
        """On a backlog, gives the next batch, which is read while this one's commit is awaited."""
        link, rules, watch = self._link, self._rules, self._rules.abort
        link.make_room(batch.starts)
        if watch.is_needed:
            self._end_at_abort(batch, watch := watch.copy())
        missed = {run.place: link.reader.missed_before(run) for run in batch.runs}
        link.reader.go_back(batch.left_over)
        changes = Changes()
        if self._silence:
            for run in batch.runs:
                self._silence.on_hearing(run, changes)
        ahead: Future[Batch | None] = Future()

        def write(produce: Produce) -> None:
            for run in batch.runs:
                reason = batch.abort_reason if run is batch.runs[-1] else None
                rules.writers[run.topic].write(
                    run, produce, missed=missed[run.place], abort_reason=reason
                )
                if link.states:
                    link.states.write(run.place, produce)
            changes.write(produce)

        def read_ahead() -> None:
            try:
                ahead.set_result(self.read(0))
            except Exception as error:
                ahead.set_exception(error)

        # State has room for one uncommitted batch.
        reads_ahead = may_read_ahead and batch.is_full and not (batch.abort_reason or link.states)
        try:
            link.sender.commit(
                write, link.reader.consumer, batch.ends, read_ahead if reads_ahead else None
            )
        except RolledBack as failure:
            following = ahead.result() if ahead.done() else None
            link.reader.go_back((following.starts if following else {}) | batch.starts)
            self._after_failure(failure, batch)
            return None
        link.committed(batch.ends)
        changes.apply()
        rules.abort = watch
        self._count(batch, missed)
        if batch.abort_reason:
            raise GateError(
                f"the pack stopped the gate at {batch.runs[-1].where(-1)}: {batch.abort_reason}"
            )
        self._limit.grow_after(batch)
        return ahead.result() if ahead.done() else None

    def between_batches(self, is_ready: bool) -> None:
        link, changes = self._link, Changes()
        try:
            self._catch_up()
        except RegistryUnavailable as error:
            self._pause(error)
            is_ready = False
        else:
            if self.awaits_registry and not any(link.reader.lag(committed_only=True).values()):
                self._pause(None)
        if link.states and is_ready:
            link.make_room(link.reader.positions)
            for place in link.reader.positions:
                link.states.of(place)
        if self._silence and is_ready:
            changes = self._silence.look(link.reader, link.widths)
        elif self._silence:
            self._silence.restart()
        with self._status as status:
            status.silent = (
                self._silence.silent_keys(link.reader.positions) if self._silence else Counter()
            )
        # Past a transaction's markers, or retention could later seem to have taken records there.
        positions = link.reader.read_past_commit() if is_ready else {}
        if changes.messages:
            # Offsets go along, since only they fence a worker that has lost these partitions.
            positions = link.reader.resting_positions() | positions
        if positions or changes.messages:
            try:
                link.sender.commit(changes.write, link.reader.consumer, positions)
            except RolledBack as failure:
                log.warning("A commit between batches was rolled back: %s", failure)
                return
            link.committed(positions)
            changes.apply()

    def _catch_up(self) -> None:
        if schemas := self._rules.gate.schemas:
            schemas.forget_misses()
        for table in self._rules.followed:
            table.follow()

    def _pause(self, cause: RegistryUnavailable | None) -> None:
        """With None, go on."""
        if cause and not self.awaits_registry:
            log.error("The gate is paused, and loses nothing: %s", cause)
        elif not cause:
            log.info("The gate no longer waits for the schema registry")
        self.awaits_registry = cause is not None
        with self._status as status:
            status.awaits_registry = self.awaits_registry
        time.sleep(_REGISTRY_RETRY_SECONDS if cause else 0)

    def _judge(self, run: Run, deadline: float) -> None:
        states = self._link.states
        run.judge(self._rules.gate, states.of(run.place).memory if states else None, deadline)

    def _end_at_abort(self, batch: Batch, watch: AbortWatch) -> None:
        if self._settings.observe:
            return
        batch.end_at_abort(watch)
        if batch.abort_reason and self._link.states:
            self._link.states.roll_back()  # It holds the records after the last, too.
            for run in batch.runs:
                self._judge(run, math.inf)

    def _after_failure(self, failure: RolledBack, batch: Batch) -> None:
        if self._link.states:
            self._link.states.roll_back()
        if failure.remedy and batch.size == 1:
            (run,) = batch.runs
            outputs = self._settings.outputs(run.topic)
            topic = failure.topic_among(self._link.written) or getattr(
                outputs, run.verdicts[0].route
            )
            raise GateError(
                f'the record at {run.where(0)} cannot be written to "{topic}" ({failure}). '
                f"It is not committed: {failure.remedy}, and start the gate again"
            )
        if failure.is_expelled:
            raise KafkaException("the group no longer knows this worker")
        if failure.lacks_topic or (failure.timed_out and self._link.has_lost_an_output()):
            raise KafkaException("an output or one of its partitions is gone, and is made again")
        log.warning("A batch was rolled back, and will be read again: %s", failure)
        self._limit.shrink_below(batch.size)
        self._link.is_healthy = False
        with self._status as status:
            status.counts.happenings["rollbacks"] += 1

    def _count(self, batch: Batch, missed: dict[Partition, int]) -> None:
        states = self._link.states
        evictions = states.commit(batch.ends) if states else Counter()
        with self._status as status:
            counts = status.counts
            counts.happenings["commits"] += 1
            counts.evictions += evictions
            counts.add_latency(time.monotonic() - batch.read_at, batch.size)
            for run in batch.runs:
                profiles = count_profiles(run.verdicts, run.has_readings)
                counts.totals[run.topic].add(profiles)
                self._warn_of_frames(profiles)
                counts.missed[run.topic] += missed[run.place]
        for run in batch.runs:
            self._rules.unseen.look_at(run.values)
            if states:
                states.warn_of_split_keys(run, self._link.widths[run.topic])
            if missed[run.place]:
                log.error("Retention deleted %d records before %s", missed[run.place], run.where(0))

    def _warn_of_frames(self, profiles: Iterable[Profile]) -> None:
        unjudged = (each.defects[0] for each in profiles if each.defects and not each.results)
        if not self._has_met_frames and any(each.cause == Fault.FRAMED.code for each in unjudged):
            self._has_met_frames = True
            log.error("Records are being discarded. %s Then replay them.", Fault.FRAMED.explanation)
