"""A file or standard input, compressed or not, in whichever format it is."""

import codecs
import contextlib
import gzip
import hashlib
import io
import itertools
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import msgspec

from gate.errors import UsageError
from gate.records.sources import delimited, json_text
from gate.records.sources.base import Chunk, FileSettings, Source, Wanted

_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "tsv"}
_NOT_READ = {
    (b"PK\3\4", b"\xd0\xcf\x11\xe0"): "a workbook or a zip archive; save the sheet as CSV",
    (b"SQLite format 3",): "a database; give sqlite:///FILE and a --query",
    (
        b"Obj\1",
        b"BZh9",
        b"\xfd7zXZ",
        b"\x28\xb5\x2f\xfd",
    ): "in a format that is not read; only gzip is",
}
_GLANCE_BYTES = 2**16
_LARGE_BYTES = 8 * 2**20


class _Counted(io.RawIOBase):
    """Gives what has arrived, so that whoever feeds a pipe can wait for an answer."""

    def __init__(self, file: IO[bytes], hashes: bool) -> None:
        self._file, self.done = file, 0
        self.hash = hashlib.sha256() if hashes else None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._file.readinto1(buffer)  # type: ignore[attr-defined]
        self.done += count
        if self.hash:
            self.hash.update(memoryview(buffer)[:count])
        return count


class FileSource(Source):
    unit = "line"

    def __init__(
        self,
        path: Path,
        settings: FileSettings,
        defaults: FileSettings | None = None,
        *,
        hashes: bool = False,
    ) -> None:
        """`-` is standard input."""
        self._is_piped = str(path) == "-"
        super().__init__("standard input" if self._is_piped else str(path))
        self.defaults = defaults or FileSettings()
        settings = settings.over(
            msgspec.structs.replace(self.defaults, decimal=None, date_order=None)
        )
        self._path, self.settings, self._hashes = path, settings, hashes
        self._encoding = settings.encoding or "utf-8"
        try:
            "".encode(self._encoding)
        except (LookupError, UnicodeError):
            raise UsageError(f'there is no encoding "{self._encoding}"; try cp1252') from None

    def chunks(self, wanted: Wanted) -> Iterator[Chunk]:
        try:
            with self._opened() as (file, counted):
                size = self._path.stat().st_size if self.can_be_read_again else None
                for chunk in self._read(file, wanted):
                    yield chunk
                    if self.unit == "line":
                        self.on_progress(counted.done, size)
                self.digest = counted.hash.hexdigest() if counted.hash else None
        except UnicodeError:
            raise UsageError(
                f"{self.name}: not {self._encoding.upper()} text; save it as UTF-8, or name its "
                "encoding, as in --encoding cp1252 or --encoding utf-16"
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise UsageError(f"{self.name}: the gzip data is damaged or cut short") from None
        except OSError as error:
            raise UsageError(f"{self.name}: {error.strerror}") from None

    @property
    def is_large(self) -> bool:
        is_packed = self._path.suffix.lower() in (".gz", ".parquet")
        return self.can_be_read_again and self._path.stat().st_size > _LARGE_BYTES // (
            1 + 7 * is_packed
        )

    @property
    def can_be_read_again(self) -> bool:
        return not self._is_piped and self._path.is_file()

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple[Any, _Counted]]:
        with contextlib.ExitStack() as stack:
            raw = sys.stdin.buffer if self._is_piped else stack.enter_context(self._path.open("rb"))
            file = io.BufferedReader(counted := _Counted(raw, self._hashes), _GLANCE_BYTES)
            if file.peek().startswith(b"\x1f\x8b"):
                unpacked: Any = stack.enter_context(gzip.open(file))
                file = io.BufferedReader(_Counted(unpacked, hashes=False), _GLANCE_BYTES)
            yield file, counted

    def _text(self, file: io.BufferedReader) -> io.TextIOWrapper:
        is_utf8 = codecs.lookup(self._encoding).name == "utf-8"
        return io.TextIOWrapper(file, "utf-8-sig" if is_utf8 else self._encoding, newline="")

    @contextlib.contextmanager
    def _again(self) -> Iterator[io.TextIOWrapper]:
        with self._opened() as (file, _):
            yield self._text(file)

    def _read(self, file: io.BufferedReader, wanted: Wanted) -> Iterator[Chunk]:
        start = file.peek()
        style = self.settings.format or self._format(start, wanted)
        if style == "parquet":
            self.unit = "row"
            yield from self._parquet(file, wanted)
        elif style == "json":
            found = json_text.documents(self.name, self._text(file), wanted.arrays_are_records)
            yield from itertools.compress(found, wanted.turns())
        elif style == "jsonl":
            yield from json_text.lines(
                self.name, self._text(file) if self.settings.encoding else file, wanted.turns()
            )
        else:
            self.is_text = True
            again = self._again if self.can_be_read_again else None
            yield from delimited.chunks(self, self.settings, self._text(file), again, wanted)

    def _format(self, start: bytes, wanted: Wanted) -> str:
        if start.startswith(b"PAR1"):
            return "parquet"
        for marks, what in _NOT_READ.items():
            if start.startswith(marks):
                raise UsageError(f"{self.name} is {what}")
        if not self.settings.encoding and b"\0" in start[:4]:
            raise UnicodeError
        text = start.decode(self._encoding, "replace").lstrip("\ufeff \t\r\n")
        named = _BY_SUFFIX.get(Path(self._path.name.lower().removesuffix(".gz")).suffix)
        if named in ("csv", "tsv") or not (named or text[:1] in "{[" or "\n{" in text):
            return named or "csv"
        return (
            "jsonl"
            if json_text.is_in_lines(text, wanted.arrays_are_records, bool(named))
            else "json"
        )

    def _parquet(self, file: io.BufferedReader, wanted: Wanted) -> Iterator[Chunk]:
        from gate.records.sources import parquet

        if self.can_be_read_again and self._path.suffix != ".gz":
            while self._hashes and file.read(2**20):
                pass
            yield from parquet.chunks(self, self._path, wanted)
            return
        with tempfile.NamedTemporaryFile() as copy:  # Parquet is read from its end.
            shutil.copyfileobj(file, copy)
            copy.flush()
            yield from parquet.chunks(self, Path(copy.name), wanted)
