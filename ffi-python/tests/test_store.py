import array
import errno
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
import ragfs
from conftest import eventually, run

SMALL = {"disk_capacity": "64 MiB", "memory_capacity": "32 MiB", "region_size": "4 MiB"}


@pytest.mark.parametrize("size", [0, 1, 65_537, 3_000_000])
def test_a_value_comes_back_whole_also_after_a_restart(tmp_path: Path, size: int) -> None:
    value = os.urandom(size)
    with ragfs.Store(tmp_path, **SMALL) as store:
        assert store.put("clé", value) is None
        assert store.get("clé".encode()) == value
    with ragfs.Store(tmp_path, **SMALL) as store:
        assert store.recovery.startswith("warm start after a clean stop")
        assert store.get("clé") == value
        assert store.get_many(key for key in ["other", "clé"]) == [None, value]
        assert (store.usage()["entries"], store.usage()["misses"]) == (1, 1)


def test_delete_clear_and_expiry_remove_keys() -> None:
    with ragfs.Store(None) as store:
        store.put("kept", b"v", ttl=3600)
        store.put("deleted", b"v")
        store.put("seconds", b"v", ttl=0.05)
        store.put("timedelta", b"v", timedelta(milliseconds=50))
        assert store.delete("deleted") is None
        keys = ["kept", "deleted", "seconds", "timedelta"]
        eventually(lambda: store.get_many(keys) == [b"v", None, None, None])
        assert store.clear() is None
        assert store.get("kept") is None


def test_a_value_is_anything_bytes_like() -> None:
    with ragfs.Store(None) as store:
        for value in [bytearray(b"ab"), memoryview(b"aXbX")[::2], array.array("I", [1, 2])]:
            store.put("k", value)
            assert store.get("k") == bytes(value)


def test_bad_input_is_named_and_loses_nothing(tmp_path: Path) -> None:
    with ragfs.Store(tmp_path, **SMALL) as store:
        store.put("k", b"old")
        for error, message, arguments in [
            (ValueError, "takes at most", ("k", bytes(5 << 20))),
            (ValueError, "limit is 4096", ("k" * 4097, b"")),
            (TypeError, "bytes-like", ("k", "text")),
            (TypeError, "bytes-like", ("k", 3)),
            (TypeError, "str or bytes, not int", (1, b"")),
            (TypeError, "real number", ("k", b"", "60")),
            *((ValueError, "ttl", ("k", b"", ttl)) for ttl in [0, -1, float("nan"), float("inf")]),
        ]:
            with pytest.raises(error, match=message):
                store.put(*arguments)
        with pytest.raises(TypeError, match="list of keys"):
            store.get_many("k")
        assert store.get("k") == b"old"
        with pytest.raises(OSError, match="in use") as refusal:
            ragfs.Store(tmp_path, **SMALL)
        assert refusal.value.errno == errno.EBUSY
    store.close()
    with pytest.raises(ValueError, match="closed"):
        store.get("k")


def test_bad_settings_are_named(tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="did you mean disk_capacity"):
        ragfs.Store(tmp_path, disk_capasity="1 GiB")
    with pytest.raises(ValueError, match="disk_capacity: expected a size"):
        ragfs.Store(tmp_path, disk_capacity="big")
    with pytest.raises(ValueError, match="disk_capacity"):
        ragfs.Store(tmp_path, disk_capacity=4096)
    with pytest.raises(ValueError, match="empty"):
        ragfs.Store("")


@pytest.mark.parametrize("end", ["del store", "pass", "raise SystemExit(0)"])
def test_a_store_that_is_never_closed_keeps_its_last_put(tmp_path: Path, end: str) -> None:
    program = f"""
        store = ragfs.Store(sys.argv[1], **{SMALL})
        store.put("k", b"last")
        if {end != "del store"}:
            __import__("ctypes").pythonapi.Py_IncRef(__import__("ctypes").py_object(store))
        {end}
    """
    assert run(program, tmp_path).stderr == ""
    with ragfs.Store(tmp_path, **SMALL) as store:
        assert "clean stop" in store.recovery
        assert store.get("k") == b"last"


def test_threads_never_read_an_older_value(tmp_path: Path) -> None:
    def work(thread: int) -> int:
        hits = 0
        for turn in range(300):
            value = f"{thread}:{turn}".encode() * (1 + turn * 97 % 20_000)
            store.put(str(thread), value)
            got = store.get(str(thread))
            assert got in (value, None)
            hits += got is not None
        return hits

    with ragfs.Store(tmp_path, **SMALL) as store, ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(work, range(4))) > 1_000
