"""Files, standard input and databases as one kind of thing: a stream of chunks of records."""

from gate.records.sources.base import Chunk, FileSettings, Source, Wanted
from gate.records.sources.files import FileSource

__all__ = ["Chunk", "FileSettings", "FileSource", "Source", "Wanted"]
