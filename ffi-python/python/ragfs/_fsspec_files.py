"""The file objects of the fsspec protocol."""

import atexit
import os
import tempfile
from contextlib import ExitStack
from typing import Any
from weakref import WeakSet

from fsspec.spec import AbstractBufferedFile

from ragfs import Entry, FileSystem


class Reader(AbstractBufferedFile):
    """Reads one version of a file."""

    def __init__(self, fs: Any, path: str, **options: Any) -> None:
        self.closed = True  # For the destructor, if the open fails.
        self.files: FileSystem = fs.files
        entry, self.content = self.files._open(path)
        self.version, self._details, options["size"] = entry.version, describe(entry), entry.size
        if self.content is not None:
            options.update(cache_type="none", cache_options=None)
        super().__init__(fs, path, "rb", **options)

    def _fetch_range(self, start: int, end: int) -> bytes:
        if self.content is not None:
            return bytes(self.content[start:end])
        return self.files.read(self.path, start, max(end - start, 0), version=self.version)


class Writer(AbstractBufferedFile):
    """Writes to a local file, and uploads that when it is closed. A forked child leaves it alone."""

    def __init__(self, fs: Any, path: str, mode: str, **options: Any) -> None:
        self.closed = True  # For the destructor, if the open fails.
        self.pid = os.getpid()
        self.spool: str | None = None
        if mode == "xb":
            fs._prepare(path, is_new=True)
        super().__init__(fs, path, mode, **options)
        _writers.add(self)

    def write(self, data: Any) -> Any:
        if self.pid != os.getpid():
            raise RuntimeError("this file was opened before a fork, and belongs to the parent")
        return super().write(data)

    def _upload_chunk(self, final: bool = False) -> bool:
        if self.pid != os.getpid():
            return True
        if self.spool is None:
            descriptor, self.spool = tempfile.mkstemp(prefix="ragfs-")
            os.close(descriptor)
        try:
            with open(self.spool, "ab") as spool:
                spool.write(self.buffer.getbuffer())
        except BaseException:
            # Part of a file must not pass for all of it.
            self.discard()
            raise
        if final and self.autocommit:
            self._upload()
        return True

    def commit(self) -> None:
        self.close()
        self._upload()

    def discard(self) -> None:
        self.closed = True
        if self.pid == os.getpid():
            self._remove_spool()
            if self.mode == "xb" and self.fs.exists(self.path) and not self.fs.size(self.path):
                self.fs.rm_file(self.path)

    def _upload(self) -> None:
        if self.spool is not None and self.pid == os.getpid():
            try:
                path = self.fs._prepare(self.path, is_new=False)
                self.fs.files.upload(self.spool, path, append=self.mode == "ab")
            finally:
                self._remove_spool()

    def _remove_spool(self) -> None:
        spool, self.spool = self.spool, None
        if spool is not None:
            os.remove(spool)


_writers: WeakSet[Writer] = WeakSet()


@atexit.register
def _close_writers() -> None:
    """A destructor would be too late, as the modules that it needs are gone by then."""
    with ExitStack() as closing:
        for writer in list(_writers):
            closing.callback(writer.close)


def describe(entry: Entry) -> dict[str, Any]:
    # A link isn't given as a directory, so that no walk follows it in circles.
    kind = "file" if not entry.is_dir else "link" if entry.is_link else "directory"
    return {
        "name": entry.path,
        "type": kind,
        "size": entry.size,
        "mode": entry.mode,
        "mtime": entry.modified,
        "islink": entry.is_link,
        "version": entry.version,
    }
