"""Each provider in the wheel, on a real server. `verify/tests/python.rs` starts those."""

import json
import os
import socket
from pathlib import Path

import pytest
import ragfs
from conftest import eventually


def assert_caches(files: ragfs.FileSystem) -> None:
    for content in [b"first", b"second"]:
        files.write("/cached.md", content)
        hits = files.metrics()["hits"]

        def is_hit(content: bytes = content, hits: int = hits) -> bool:
            assert files.read("/cached.md") == content
            return files.metrics()["hits"] > hits

        eventually(is_hit)


def test_a_default_store_is_warm_and_each_user_gets_one(root: Path, cache_home: Path) -> None:
    with ragfs.FileSystem(root, "store") as first, ragfs.FileSystem(root, "store") as second:
        assert_caches(second)
        assert_caches(first)
    with ragfs.FileSystem(root, "store") as files:
        eventually(lambda: files.stat("/cached.md").version)
        assert files.read("/cached.md") == b"second"
        assert files.metrics()["hits"] == 1
    assert sum(path.is_dir() for path in (cache_home / "ragfs").iterdir()) == 2


def test_an_open_store_is_shared_and_left_open(root: Path, tmp_path: Path) -> None:
    with ragfs.Store(tmp_path / "store") as store:
        with ragfs.FileSystem(root, store) as files:
            assert_caches(files)
        store.put("k", b"v")
        assert store.usage()["entries"] > 1


def test_a_provider_that_is_down_is_logged(root: Path, caplog: pytest.LogCaptureFixture) -> None:
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"redis://127.0.0.1:{closed.getsockname()[1]}"
        with ragfs.FileSystem(root, "redis", endpoints=[url]) as files:
            eventually(lambda: files.read("/docs/b.txt") and "redis provider" in caplog.text)


@pytest.mark.servers
def test_each_remote_provider_caches(root: Path) -> None:
    providers = json.loads(os.environ["RAGFS_TEST_PROVIDERS"])
    assert providers
    for provider, settings in providers.items():
        with ragfs.FileSystem(root, provider, **settings) as files:
            assert_caches(files)


@pytest.mark.servers
def test_s3_is_warm_after_a_restart() -> None:
    root = os.environ["RAGFS_TEST_S3_ROOT"]
    with ragfs.FileSystem(root=root, provider="store") as files:
        assert_caches(files)
    with ragfs.FileSystem(root=root, provider="store") as files:
        assert [found.path for found in files.grep("/", "second")] == ["/cached.md"]
        assert files.metrics()["backend_fallback_bytes"] == 0
