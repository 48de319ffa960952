"""The rules in use, and the watch on their files."""

from collections.abc import Callable
from pathlib import Path

from gate.quality import Gate
from gate.quality.abort import AbortWatch
from gate.quality.pack import Pack
from gate.stream.events import EventFormat
from gate.stream.references import FollowedTable
from gate.stream.settings import RunSettings
from gate.stream.writer import Writer

Load = Callable[[], Gate]


class Rules:
    """One version of a pack, with all that a worker derives from it."""

    def __init__(self, gate: Gate, settings: RunSettings) -> None:
        self.gate = gate
        mode = "observe" if settings.observe else "run"
        self.events = EventFormat(gate, settings.group_id, settings.environment, mode)
        self.writers = {
            topic: Writer(settings.outputs(topic), self.events, forwards=not settings.observe)
            for topic in settings.inputs
        }
        self.abort = AbortWatch(gate.pack.settings.abort)
        self.unseen = gate.watch_fields()
        self.followed = follow_tables(gate, settings)

    def close(self) -> None:
        for table in self.followed:
            table.close()


def follow_tables(gate: Gate, settings: RunSettings) -> list[FollowedTable]:
    return [
        FollowedTable(
            table, table.settings.topic, settings.cluster, settings.group_id, gate.schemas
        )
        for table in gate.pack.tables.values()
        if table.settings.topic
    ]


class FileWatch:
    """Looks through symbolic links, which is how Kubernetes swaps a ConfigMap."""

    def __init__(self, pack: Pack) -> None:
        self.files = pack.files
        self._last = self._signature()
        try:
            is_current = [file.read_bytes() for file in pack.files] == list(pack.contents.values())
        except OSError:
            is_current = False
        self._loaded = self._last if is_current else None

    def has_changed(self) -> bool:
        """True once for each change, when two looks in a row agree that it is complete."""
        before, self._last = self._last, self._signature()
        if self._last == before != self._loaded:
            self._loaded = self._last
            return True
        return False

    def _signature(self) -> object:
        # The neighbours count too: a pack that does not load may be waiting for one of them.
        paths = sorted({*self.files, *self.files[0].parent.glob("*.dmn")})
        return [(path, _stamp(path)) for path in paths]


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
