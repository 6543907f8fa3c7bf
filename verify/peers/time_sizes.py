"""Prints the microseconds of a put and of a get from Python, as JSON, for ragfs-bench.

Usage: time_sizes.py DIRECTORY VALUE_LEN KEYS SECONDS
"""

import importlib
import json
import sys
import time


def main(directory: str, value_len: str, key_count: str, seconds: str) -> None:
    value, keys = b"v" * int(value_len), [str(key) for key in range(int(key_count))]
    store = importlib.import_module("ragfs").Store(directory)
    micros = []
    for is_get in (False, True):
        began, count = time.perf_counter(), 0
        while (took := time.perf_counter() - began) < float(seconds):
            for key in keys:
                if is_get:
                    assert len(store.get(key)) == len(value)
                else:
                    store.put(key, value)
            count += len(keys)
        micros.append(took * 1e6 / count)
    print(json.dumps(micros))


if __name__ == "__main__":
    main(*sys.argv[1:])
