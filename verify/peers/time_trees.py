"""Runs one call to warm the cache, and prints the seconds of each of the next, for ragfs-bench.

Usage: time_trees.py ROOT ls|tree|glob|grep|cat PATH PATTERN FOUND ROUNDS
"""

import importlib
import sys
import time


def main(
    root: str, verb: str, path: str, pattern: str, found: str, rounds: str
) -> None:
    fs = importlib.import_module("ragfs").FileSystem(root)
    call = getattr(fs, "read" if verb == "cat" else verb)
    arguments = [path, pattern] if pattern else [path]
    for is_warm in [False] + [True] * int(rounds):
        began = time.perf_counter()
        assert len(call(*arguments)) == int(found)
        if is_warm:
            print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
