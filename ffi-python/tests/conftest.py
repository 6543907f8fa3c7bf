import socket
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
import ragfs


@pytest.fixture(autouse=True)
def cache_home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache-home"))
    return tmp_path / "cache-home"


@pytest.fixture
def root(tmp_path: Path) -> Path:
    root = tmp_path / "root"
    (root / "docs/deep").mkdir(parents=True)
    (root / "a.md").write_text("one\nneedle\nthree\n")
    (root / "docs/b.txt").write_text("hay\n")
    (root / "docs/deep/文 c.md").write_text("NEEDLE\n")
    return root


@pytest.fixture
def files(root: Path) -> Iterator[ragfs.FileSystem]:
    with ragfs.FileSystem(root) as files:
        yield files


@pytest.fixture
def silent_s3() -> Iterator[tuple[socket.socket, dict[str, object]]]:
    """A port that takes connections and never answers, and a config that has it as S3."""
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        endpoint = f"http://127.0.0.1:{listener.getsockname()[1]}"
        s3 = {"bucket": "b", "endpoint": endpoint, "access_key": "test", "secret_key": "te$t"}
        yield (
            listener,
            {"storage": {"agfs": {"backend": "s3", "s3": s3, "cache": {"enabled": True}}}},
        )


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def run(program: str, *arguments: object) -> subprocess.CompletedProcess[str]:
    """Runs a program in an interpreter of its own."""
    program = "import os, sys, ragfs\n" + textwrap.dedent(program)
    command = [sys.executable, "-W", "ignore", "-c", program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
