"""The fsspec protocol `ragfs://`. Its storage options are the arguments of `ragfs.FileSystem`."""

import errno
import os
import tempfile
import threading
from datetime import UTC, datetime
from glob import has_magic
from typing import IO, Any
from weakref import WeakValueDictionary

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem
from fsspec.utils import stringify_path, tokenize

from ragfs import Entry, FileSystem

# fsspec makes an instance for each thread. They share a cache, or one would miss another's writes.
_shared: WeakValueDictionary[str, FileSystem] = WeakValueDictionary()
_opening = threading.Lock()


def _free_lock() -> None:
    global _opening
    _opening = threading.Lock()


os.register_at_fork(after_in_child=_free_lock)

_FSSPEC_OPTIONS = {
    "use_listings_cache",
    "listings_expiry_time",
    "max_paths",
    "asynchronous",
    "loop",
}


class RagfsFileSystem(AbstractFileSystem):
    """Paths are from the root. A write makes the directories that it needs."""

    protocol = "ragfs"
    root_marker = "/"

    def __init__(self, root: Any = None, *, fs: FileSystem | None = None, **options: Any) -> None:
        """Opens `root` or `config`, or serves a FileSystem `fs` that is open already."""
        super().__init__(**options)
        settings = {key: options[key] for key in sorted(options) if key not in _FSSPEC_OPTIONS}
        if fs is None:
            token = tokenize(os.getcwd(), root, **settings)
            with _opening:
                fs = _shared[token] = _shared.get(token) or FileSystem(root, **settings)
        elif root is not None or settings:
            raise TypeError("a FileSystem that is open has its own root and settings")
        self.files = fs

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(one) for one in path]
        segments = stringify_path(path).removeprefix("ragfs://").split("/")
        return "/" + "/".join(segment for segment in segments if segment not in ("", "."))

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        path = self._strip_protocol(path)
        try:
            entries = self.files.ls(path)
        except NotADirectoryError:
            entries = [self.files.stat(path)]
        return [_describe(entry) if detail else entry.path for entry in entries]

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return _describe(self.files.stat(self._strip_protocol(path)))

    def exists(self, path: str, **_: Any) -> bool:
        return self.files.exists(self._strip_protocol(path))

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self.info(path)["mtime"], UTC)

    def mkdir(self, path: str, create_parents: bool = True, **_: Any) -> None:
        if create_parents:
            self._make_parent(path)
        self.files.mkdir(self._strip_protocol(path))

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        if exist_ok:
            self.files.mkdir(self._strip_protocol(path), parents=True)
        else:
            self.mkdir(path)

    def rmdir(self, path: str) -> None:
        if not self.files.stat(self._strip_protocol(path)).is_dir:
            raise NotADirectoryError(errno.ENOTDIR, "not a directory", path)
        self.rm_file(path)

    def rm_file(self, path: str) -> None:
        self.files.remove(self._strip_protocol(path))

    def rm(self, path: Any, recursive: bool = False, maxdepth: int | None = None) -> None:
        if not recursive or maxdepth is not None:
            super().rm(path, recursive, maxdepth)
            return
        for top in reversed(self.expand_path(path)):
            self.files.remove(top, recursive=True)

    def mv(
        self, path1: Any, path2: Any, recursive: bool = False, maxdepth: Any = None, **kwargs: Any
    ) -> None:
        path1, path2 = stringify_path(path1), stringify_path(path2)
        is_one = isinstance(path1, str) and isinstance(path2, str) and not has_magic(path1)
        if not is_one or maxdepth is not None or path1.endswith("/"):
            # fsspec copies and then removes, which would lose what is moved into itself.
            moved = self.expand_path(path1)
            for target in self._strip_protocol(path2 if isinstance(path2, list) else [path2]):
                if any(f"{target}/".startswith(f"{top.rstrip('/')}/") for top in moved):
                    raise ValueError(f"{target!r} is among what would be moved to it")
            super().mv(path1, path2, recursive, maxdepth, **kwargs)
            return
        source, target = self._strip_protocol([path1, path2])
        if source != target and (path2.endswith("/") or self.isdir(target)):
            target = self._strip_protocol(f"{target}/{source.rpartition('/')[2]}")
        if source != target:
            self._make_parent(target)
            self.files.rename(source, target)

    def cp_file(self, path1: str, path2: str, **_: Any) -> None:
        if self._strip_protocol(path1) == self._strip_protocol(path2):
            raise ValueError(f"{path1!r} and {path2!r} are the same")
        if self.isdir(path1):
            self.makedirs(path2, exist_ok=True)
            return
        with tempfile.NamedTemporaryFile() as copy:
            self.get_file(path1, outfile=copy)
            copy.flush()
            self.put_file(copy.name, path2)

    def put_file(
        self, lpath: Any, rpath: str, callback: Any = None, mode: str = "overwrite", **_: Any
    ) -> None:
        if os.path.isdir(lpath):
            self.makedirs(rpath, exist_ok=True)
            return
        size = os.path.getsize(lpath)
        self.files.upload(lpath, self._prepare(rpath, is_new=mode == "create"))
        if callback is not None:
            callback.set_size(size)
            callback.absolute_update(size)

    def pipe_file(self, path: str, value: bytes, mode: str = "overwrite", **_: Any) -> None:
        self.files.write(self._prepare(path, is_new=mode == "create"), value)

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **_: Any
    ) -> bytes:
        path = self._strip_protocol(path)
        if min(start or 0, end or 0) < 0:
            start, end, _step = slice(start, end).indices(self.files.stat(path).size)
        start = start or 0
        return self.files.read(path, start, None if end is None else max(end - start, 0))

    def _open(self, path: str, mode: str = "rb", **options: Any) -> "RagfsFile":
        return RagfsFile(self, path, mode, **options)

    def _prepare(self, path: str, is_new: bool) -> str:
        """The path of a file that can now be written. `is_new` claims it, with an empty one."""
        self._make_parent(path)
        stripped: str = self._strip_protocol(path)
        if is_new:
            self.files.create(stripped)
        return stripped

    def _make_parent(self, path: str) -> None:
        self.files.mkdir(self._parent(path), parents=True)


class RagfsFile(AbstractBufferedFile):
    """Reads one version of a file. What is written shows all at once, when it is closed."""

    def __init__(self, fs: RagfsFileSystem, path: str, mode: str, **options: Any) -> None:
        # Until it has opened, there is nothing for the destructor to write.
        self.closed = True
        self.files = fs.files
        self.spool: IO[bytes] | None = None
        if mode == "rb":
            entry, self.content = fs.files._open(path)
            self.version, self._details, options["size"] = (
                entry.version,
                _describe(entry),
                entry.size,
            )
            if self.content is not None:
                options.update(cache_type="none", cache_options=None)
        elif mode == "xb":
            fs._prepare(path, is_new=True)
        super().__init__(fs, path, mode, **options)

    def _fetch_range(self, start: int, end: int) -> bytes:
        if self.content is not None:
            return self.content[start:end]
        return self.files.read(self.path, start, max(end - start, 0), version=self.version)

    def _upload_chunk(self, final: bool = False) -> bool:
        if self.spool is None:
            self.spool = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.spool.write(self.buffer.getbuffer())
        if final and self.autocommit:
            self.commit()
        return True

    def commit(self) -> None:
        assert self.spool is not None, "a file is closed before it is committed"
        with self.spool:
            self.spool.flush()
            path = self.fs._prepare(self.path, is_new=False)
            self.files.upload(self.spool.name, path, append=self.mode == "ab")

    def discard(self) -> None:
        if self.spool is not None:
            self.spool.close()


def _describe(entry: Entry) -> dict[str, Any]:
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
