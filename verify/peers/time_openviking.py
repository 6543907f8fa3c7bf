"""Times OpenViking's hits in Redis, for ragfs-bench.

Usage: time_openviking.py DIRECTORY REDIS_URL

Prints the median microseconds of a 1 KiB read, a 64 KiB read and a grep, as JSON.
"""

import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable


def median_micros(work: Callable[[], int], expected: int) -> float:
    """Runs the work once to warm the cache, then for 0.3 s and at least five times."""
    assert work() == expected
    samples: list[float] = []
    while len(samples) < 5 or sum(samples) < 0.3:
        began = time.perf_counter()
        work()
        samples.append(time.perf_counter() - began)
    return statistics.median(samples) * 1e6


def main(directory: str, redis_url: str) -> None:
    binding = importlib.import_module("openviking.pyagfs").get_binding_client()[0]
    cache = {
        "enabled": True,
        "provider": "redis",
        # The faster of its two modes for grep.
        "traversal_mode": "cached_traversal",
        "redis": {"endpoints": [redis_url], "command_timeout_ms": 1000},
    }
    fs = binding(None, config={"service_name": "peer", "cache": cache})
    fs.mount("localfs", "/local", {"local_dir": directory})

    def grep() -> int:
        return int(fs.grep("/local/docs/corpus", "needle", recursive=True)["count"])

    times = [
        median_micros(lambda: len(fs.read("/local/docs/1.md")), 1024),
        median_micros(lambda: len(fs.read("/local/docs/64.md")), 65536),
        median_micros(grep, 20),
    ]
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
