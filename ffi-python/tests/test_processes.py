"""Ctrl-C, the GIL, forks and exits."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import pytest
import ragfs
from conftest import run


@pytest.fixture(autouse=True)
def ctrl_c() -> None:
    """A process that was started in the background ignores it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.mark.parametrize("method", ["read", "ls", "create"])
def test_a_waiting_call_frees_the_gil_and_answers_ctrl_c(
    silent_s3: tuple[socket.socket, dict[str, Any]], method: str
) -> None:
    listener, config = silent_s3
    requests = []

    def interrupt() -> None:
        requests.append(listener.accept()[0])
        os.kill(os.getpid(), signal.SIGINT)

    with ragfs.FileSystem(config=config) as files:
        threading.Thread(target=interrupt).start()
        began = time.monotonic()
        with pytest.raises(KeyboardInterrupt):
            getattr(files, method)("/a")
        # The request's own deadline is 20 s.
        assert time.monotonic() - began < 15
    requests[0].close()


def test_a_search_that_never_waits_answers_ctrl_c(tmp_path: Path) -> None:
    (tmp_path / "0").write_bytes(b"hay hay hay\n" * 80_000)
    for number in range(1, 10_000):
        os.link(tmp_path / "0", tmp_path / str(number))
    with ragfs.FileSystem(tmp_path, None) as files:
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        began = time.process_time()
        with pytest.raises(KeyboardInterrupt):
            files.grep("/", r"\w{4}")
        # All 9 GB would take longer.
        assert time.process_time() - began < 2


FORK = """
    def in_child(work):
        if (child := os.fork()) == 0:
            work()
            sys.exit()  # With the exit handlers and destructors.
        assert os.waitpid(child, 0)[1] == 0

    def refused(call, *arguments):
        try:
            call(*arguments)
        except RuntimeError as error:
            assert "fork" in str(error)
        else:
            raise AssertionError(call)
"""


def test_a_child_is_refused_its_parents_store_and_harms_nothing(tmp_path: Path, root: Path) -> None:
    program = """
    store = ragfs.Store(sys.argv[1])
    files = ragfs.FileSystem(sys.argv[2], store)
    store.put("k", b"old")

    def child():
        refused(store.get, "k"), refused(store.put, "k", b"child"), refused(store.clear)
        refused(files.read, "/a.md")
        store.close(), files.close()

    in_child(child), in_child(lambda: None)
    store.put("k", b"new")
    assert files.read("/a.md")
    os.kill(os.getpid(), 9)
    """
    assert run(FORK + program, tmp_path / "store", root).stderr == ""
    with ragfs.Store(tmp_path / "store") as store:
        assert "unclean stop" in store.recovery
        assert store.get("k") in (b"new", None)


@pytest.mark.parametrize("provider", ["memory", "store"])
def test_a_child_reopens_the_filesystem_of_a_busy_parent(root: Path, provider: str) -> None:
    program = """
    import asyncio, threading
    files = ragfs.FileSystem(sys.argv[1], sys.argv[2])

    def work(name):
        files.write(name, name.encode())
        assert files.read(name) == name.encode() and files.grep("/a.md", "needle")

    def keep_busy():
        while True:
            work("/parent")

    def child():
        work("/child")
        assert asyncio.run(ragfs.AsyncFileSystem(sys.argv[1]).read("/child")) == b"/child"

    for _ in range(3):
        threading.Thread(target=keep_busy, daemon=True).start()
    for _ in range(10):
        in_child(child)
    print("done", flush=True)
    os._exit(0)
    """
    outcome = run(FORK + program, root, provider)
    assert (outcome.stdout, outcome.stderr) == ("done\n", "")


def test_the_interpreter_ends_while_threads_are_in_calls(root: Path) -> None:
    program = """
    import contextlib, threading, time
    files = ragfs.FileSystem(sys.argv[1], "store")

    def keep_busy():
        with contextlib.suppress(ValueError):
            while True:
                files.write("/busy", b"x"), files.tree()

    for _ in range(4):
        threading.Thread(target=keep_busy, daemon=True).start()
    time.sleep(0.2)
    """
    outcome = run(program, root)
    assert (outcome.returncode, outcome.stderr) == (0, "")


def test_an_exit_handler_can_use_a_store(tmp_path: Path) -> None:
    program = """import atexit, sys
atexit.register(lambda: store.put("k", b"last"))
import ragfs
store = ragfs.Store(sys.argv[1])
"""
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)
    with ragfs.Store(tmp_path) as store:
        assert store.get("k") == b"last"
