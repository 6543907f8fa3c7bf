"""The fsspec protocol `ragfs://`. Its storage options are the arguments of `ragfs.FileSystem`."""

import errno
import os
import posixpath
import tempfile
import threading
from datetime import UTC, datetime
from glob import has_magic
from pathlib import PurePosixPath
from typing import Any
from weakref import WeakValueDictionary

from fsspec.spec import AbstractFileSystem
from fsspec.utils import stringify_path, tokenize

from ragfs import FileSystem
from ragfs._fsspec_files import Reader, Writer, describe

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
        return [describe(entry) if detail else entry.path for entry in entries]

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return describe(self.files.stat(self._strip_protocol(path)))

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
        for top in self._outermost(path):
            self.files.remove(top, recursive=True)

    def mv(self, path1: Any, path2: Any, *_: Any, maxdepth: int | None = None, **__: Any) -> None:
        """Renames, as the shell's mv does. fsspec's own copies and removes, and can lose files."""
        if maxdepth is not None:
            raise ValueError("a directory is moved whole, so there is no maxdepth")
        if isinstance(path2, list):
            moves = list(zip(*map(self._strip_protocol, [path1, path2]), strict=True))
        else:
            moves = self._moves(path1, stringify_path(path2))
        moves = [(source, target) for source, target in moves if source != target]
        sources, targets = {source for source, _ in moves}, {target for _, target in moves}
        if len(targets) < len(moves) or sources & targets:
            raise ValueError("one of the files that are moved would replace another")
        for source, target in moves:
            self._make_parent(target)
            self.files.rename(source, target)

    def _moves(self, pattern: Any, to: str) -> list[tuple[str, str]]:
        target, is_dir = self._strip_protocol(to), to.endswith("/") or self.isdir(to)
        if isinstance(pattern, list) or has_magic(pattern := stringify_path(pattern)):
            sources = self._outermost(pattern)
        elif not is_dir or self._strip_protocol(pattern) == target:
            return [(self._strip_protocol(pattern), target)]
        elif pattern.endswith("/"):
            sources = self.ls(pattern, detail=False)
        else:
            sources = [self._strip_protocol(pattern)]
        moves = [(path, posixpath.join(target, posixpath.basename(path))) for path in sources]
        if any(f"{target}/".startswith(f"{source}/") for source in sources):
            raise ValueError(f"{target!r} is among what would be moved into it")
        return moves

    def _outermost(self, pattern: Any) -> list[str]:
        """What it names, but for what is in a directory that it names."""
        named = set(self.expand_path(pattern))
        if "/" in named:
            raise ValueError("the root stays where it is")
        return sorted(p for p in named if named.isdisjoint(map(str, PurePosixPath(p).parents)))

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
        if self._intrans:
            super().put_file(lpath, rpath, mode=mode)
            return
        size = os.path.getsize(lpath)
        self.files.upload(lpath, self._prepare(rpath, is_new=mode == "create"))
        if callback is not None:
            callback.set_size(size)
            callback.absolute_update(size)

    def pipe_file(self, path: str, value: bytes, mode: str = "overwrite", **_: Any) -> None:
        if self._intrans:
            super().pipe_file(path, value, mode)
        else:
            self.files.write(self._prepare(path, is_new=mode == "create"), value)

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **_: Any
    ) -> bytes:
        path = self._strip_protocol(path)
        if min(start or 0, end or 0) < 0:
            start, end, _step = slice(start, end).indices(self.files.stat(path).size)
        start = start or 0
        return self.files.read(path, start, None if end is None else max(end - start, 0))

    def _open(self, path: str, mode: str = "rb", **options: Any) -> Reader | Writer:
        if mode == "rb":
            return Reader(self, path, **options)
        return Writer(self, path, mode, **options)

    def _prepare(self, path: str, is_new: bool) -> str:
        """The path of a file that can now be written. `is_new` claims it, with an empty one."""
        self._make_parent(path)
        stripped: str = self._strip_protocol(path)
        if is_new:
            self.files.create(stripped)
        return stripped

    def _make_parent(self, path: str) -> None:
        self.files.mkdir(self._parent(path), parents=True)
