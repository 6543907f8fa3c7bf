"""A cache that is never stale: a persistent key-value store, and a cached filesystem."""

from ragfs._native import (
    AsyncFileSystem,
    AsyncStore,
    Entry,
    FileSystem,
    Match,
    Store,
    __version__,
)

__all__ = ["AsyncFileSystem", "AsyncStore", "Entry", "FileSystem", "Match", "Store", "__version__"]
