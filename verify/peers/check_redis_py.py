"""Uses the server at a URL through redis-py, in both protocols. It empties that server."""

import importlib
import sys
from datetime import UTC, datetime, timedelta
from typing import Any

# Imported by name, so that the type check needs nothing installed.
redis: Any = importlib.import_module("redis")


def check(client: Any) -> None:
    assert client.ping()
    assert client.flushall()
    assert client.set("a", b"\x00\xff", ex=1000)
    assert client.set("a", "no", nx=True) is None
    assert client.set("a", "1", xx=True, keepttl=True, get=True) == b"\x00\xff"
    assert 900 < client.ttl("a") <= 1000
    assert client.persist("a") and client.pttl("a") == -1
    assert client.set("b", "2", exat=datetime.now(UTC) + timedelta(hours=1))
    assert 3500 < client.ttl("b") <= 3600
    assert client.mset({"c": "3", "d": "4"})
    assert client.mget("a", "b", "c", "e") == [b"1", b"2", b"3", None]
    assert client.getdel("d") == b"4"
    assert client.delete("c", "d") == 1
    assert client.dbsize() == 2
    assert client.client_getname() in ("check", b"check")
    assert client.info()["db0"]["keys"] == 2
    assert client.config_get("databases") == {"databases": "1"}
    assert client.command()["mset"]["step_count"] == 2

    try:
        client.hset("h", "field", "value")
    except redis.ResponseError as error:
        assert "unknown command 'HSET'" in str(error)
    else:
        raise AssertionError("HSET was accepted")

    # All of a pipeline is written before any reply is read.
    pipeline = client.pipeline(transaction=False)
    for n in range(10_000):
        pipeline.set(n, f"{n:100}").get(n)
    replies = pipeline.execute()
    assert replies[1::2] == [f"{n:100}".encode() for n in range(10_000)]

    # Far too much of both: the server says so, and the connection goes on.
    for _ in range(600):
        pipeline.set("large", bytes(100_000)).get("large")
    try:
        pipeline.execute()
    except redis.ResponseError as error:
        assert "a pipeline of over 4 MiB each way" in str(error)
    else:
        raise AssertionError("the server held 60 MB each way")
    assert client.get("a") == b"1"


if __name__ == "__main__":
    for protocol in (2, 3):
        check(
            redis.Redis.from_url(
                sys.argv[1], protocol=protocol, client_name="check", socket_timeout=60
            )
        )
