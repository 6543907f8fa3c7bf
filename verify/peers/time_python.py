"""Times warm calls from Python, ours or a peer's, for ragfs-bench.

Usage: time_python.py ragfs|diskcache|openviking SETTINGS DIRECTORY WORK...

SETTINGS is JSON: for OpenViking, its cache block. Prints each work's median microseconds, as JSON.
"""

import importlib
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sized
from typing import Any

Works = dict[str, Callable[[], Sized]]

CORPUS = "/docs/corpus"
KEYS = [f"key-{number}" for number in range(1_000)]
VALUE = bytes(1024)
LENGTHS = {
    "read 1 KiB": 1024,
    "read 64 KiB": 65536,
    "list 100": 100,
    "tree": 2020,
    "glob": 2000,
    "grep": 20,
    "1,000 gets": 1024 * len(KEYS),
}


def median_micros(work: Callable[[], Sized], expected: int) -> float:
    """Runs the work once to warm the cache, then for 0.3 s and at least five times."""
    assert len(work()) == expected
    samples: list[float] = []
    end = time.perf_counter() + 0.3
    while (began := time.perf_counter()) < end or len(samples) < 5:
        work()
        samples.append(time.perf_counter() - began)
    return statistics.median(samples) * 1e6


def gets(get: Callable[[str], bytes], put: Callable[[str, bytes], object]) -> Works:
    for key in KEYS:
        put(key, VALUE)
    return {"1,000 gets": lambda: range(sum(len(get(key)) for key in KEYS))}


def ragfs(settings: dict[str, Any], directory: str, scratch: str) -> Works:
    package = importlib.import_module("ragfs")
    fs, store = package.FileSystem(directory, **settings), package.Store(scratch)
    return gets(store.get, store.put) | {
        "read 1 KiB": lambda: fs.read("/docs/1.md"),
        "read 64 KiB": lambda: fs.read("/docs/64.md"),
        "list 100": lambda: fs.ls(CORPUS + "/d00"),
        "tree": lambda: fs.tree(CORPUS),
        "glob": lambda: fs.glob(CORPUS, "**/*.md"),
        "grep": lambda: fs.grep(CORPUS, "needle"),
    }


def diskcache(settings: dict[str, Any], _directory: str, scratch: str) -> Works:
    cache = importlib.import_module("diskcache").Cache(scratch, **settings)
    return gets(cache.get, cache.set)


def openviking(cache: dict[str, Any], directory: str, _scratch: str) -> Works:
    binding = importlib.import_module("openviking.pyagfs").get_binding_client()[0]
    fs = binding(None, config={"service_name": "peer", "cache": cache})
    fs.mount("localfs", "/local", {"local_dir": directory})
    corpus = "/local" + CORPUS
    return {
        "read 1 KiB": lambda: fs.read("/local/docs/1.md"),
        "read 64 KiB": lambda: fs.read("/local/docs/64.md"),
        "list 100": lambda: fs.ls(corpus + "/d00"),
        "tree": lambda: fs.tree_directory(corpus),
        "glob": lambda: fs.glob_directory(corpus, "**/*.md")["entries"],
        "grep": lambda: fs.grep(corpus, "needle", recursive=True)["matches"],
    }


def main(who: str, settings: str, directory: str, *names: str) -> None:
    make = {"ragfs": ragfs, "diskcache": diskcache, "openviking": openviking}[who]
    with tempfile.TemporaryDirectory() as scratch:
        works = make(json.loads(settings), directory, scratch)
        print(json.dumps([median_micros(works[name], LENGTHS[name]) for name in names]))


if __name__ == "__main__":
    main(*sys.argv[1:])
