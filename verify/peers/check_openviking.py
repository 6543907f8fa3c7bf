"""Checks unmodified OpenViking against a model, through a cache.

Usage: check_openviking.py redis URL
       check_openviking.py plug-in PARAMS_JSON [--warm]

It needs only `pip install --no-deps openviking`, before or after the change of config in 0.4.18.
With --warm, the cache must also outlast a restart. A failure raises.
"""

import importlib
import json
import random
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

MOUNT = "/local"
# Few names, so that deleted paths come back: that is what shows a stale entry.
FILE_NAMES = ["a.md", "b.md", ".abstract.md", "文 c.md"]
DIR_NAMES = ["x", "y", "z"]

agfs = importlib.import_module("openviking.pyagfs")


class Client:
    """OpenViking's filesystem binding over a directory."""

    def __init__(self, root: Path, name: str, provider: dict[str, Any]) -> None:
        cache = {"enabled": True, **provider}
        if [int(part) for part in version("openviking").split(".")] < [0, 4, 18]:
            cache["namespace"] = name
        # With file locks, renaming a directory strands a lock file in it.
        locks = {"provider": "memory"}
        config = {"service_name": name, "cache": cache, "pathlock": locks}
        self.fs = agfs.get_binding_client()[0](None, config=config)
        self.fs.mount("localfs", MOUNT, {"local_dir": str(root)})

    def read(self, path: str) -> bytes | None:
        try:
            return bytes(self.fs.read(MOUNT + path))
        except agfs.AGFSNotFoundError:
            return None

    def ls(self, path: str) -> dict[str, int | None]:
        """Each file's size, and None for each directory."""
        return {
            f"{path}/{entry['name']}": None if entry["isDir"] else entry["size"]
            for entry in self.fs.ls(MOUNT + path)
            if entry["name"] != "backend_meta.json"
        }

    def close(self) -> None:
        if hasattr(self.fs, "close"):
            self.fs.close()


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise AssertionError(f"{what}: got {got!r:.200}, expected {wanted!r:.200}")


def is_within(path: str, top: str) -> bool:
    return f"{path}/".startswith(f"{top}/")


class Model:
    """Random operations, on the client and on a dict in which a directory is None."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.rng = random.Random(1)
        self.tree: dict[str, bytes | None] = {"": None}
        self.files_ever = {"/a.md"}

    def pick(self, paths: Iterable[str]) -> str | None:
        choices = sorted(paths)
        return self.rng.choice(choices) if choices else None

    def dirs(self) -> list[str]:
        return [path for path, data in self.tree.items() if data is None]

    def free_path(self, names: list[str], outside: str = "/none") -> str | None:
        parents = (path for path in self.dirs() if path.count("/") < 3)
        paths = {f"{parent}/{name}" for parent in parents for name in names}
        return self.pick(p for p in paths - set(self.tree) if not is_within(p, outside))

    def take(self, top: str) -> dict[str, bytes | None]:
        paths = [path for path in self.tree if is_within(path, top)]
        return {path: self.tree.pop(path) for path in paths}

    def write(self) -> None:
        path = f"{self.pick(self.dirs())}/{self.rng.choice(FILE_NAMES)}"
        self.tree[path] = self.rng.randbytes(self.rng.choice([0, 1, 100, 1024, 65536]))
        self.client.fs.write(MOUNT + path, self.tree[path])

    def mkdir(self) -> None:
        if path := self.free_path(DIR_NAMES):
            self.client.fs.mkdir(MOUNT + path)
            self.tree[path] = None

    def remove(self) -> None:
        if path := self.pick(self.tree):
            self.client.fs.rm(MOUNT + path, recursive=self.tree[path] is None)
            self.take(path)

    def rename(self) -> None:
        if not (old := self.pick(self.tree)):
            return
        names = DIR_NAMES if self.tree[old] is None else FILE_NAMES
        if new := self.free_path(names, outside=old):
            self.client.fs.mv(MOUNT + old, MOUNT + new)
            for path, data in self.take(old).items():
                self.tree[new + path.removeprefix(old)] = data

    def compare(self) -> None:
        """Reads and lists everything, which also caches it for the next change to outdate."""
        self.files_ever |= set(self.tree) - set(self.dirs())
        for path in sorted(self.files_ever):
            expect(f"read {path}", self.client.read(path), self.tree.get(path))
        for parent in self.dirs():
            children = {
                path: None if data is None else len(data)
                for path, data in self.tree.items()
                if path and path.rpartition("/")[0] == parent
            }
            expect(f"ls {parent}/", self.client.ls(parent), children)

    def run(self, changes: int) -> None:
        kinds: list[Callable[[], None]] = [
            self.write,
            self.mkdir,
            self.rename,
            self.remove,
        ]
        for count, change in enumerate(
            self.rng.choices(kinds, [5, 2, 2, 1], k=changes)
        ):
            change()
            if count % 4 == 0:
                self.compare()
        self.compare()


def plant(client: Client, root: Path) -> dict[str, bytes]:
    """Caches files, and removes them behind the client's back: only a cache has them now."""
    (root / "proof").mkdir()
    files = {
        "/proof/small": b"original",
        "/proof/binary": bytes(range(256)) * 256,
        # The most that OpenViking caches. It sends that as 4 MiB.
        "/proof/largest": b"\xff" * (1 << 20),
    }
    for path, data in files.items():
        (root / path[1:]).write_bytes(data)
        expect(f"the first read of {path}", client.read(path), data)
    client.ls("/proof")
    for path in files:
        (root / path[1:]).unlink()
    return files


def expect_cached(client: Client, files: dict[str, bytes]) -> None:
    for path, data in files.items():
        expect(f"{path} from the cache", client.read(path), data)
    expect("the listing from the cache", set(client.ls("/proof")), set(files))


def check(root: Path, provider: dict[str, Any], is_warm: bool) -> None:
    name = f"check-{uuid.uuid4().hex}"
    client = Client(root, name, provider)
    Model(client).run(120)
    # This comes last, as one failed call would have switched the cache off for good.
    files = plant(client, root)
    expect_cached(client, files)
    if is_warm:
        client.close()
        client = Client(root, name, provider)
        expect_cached(client, files)
    client.fs.write(MOUNT + "/proof/small", b"newer")
    expect("a read after a write", client.read("/proof/small"), b"newer")
    expect("a listing after a write", client.ls("/proof"), {"/proof/small": 5})
    client.fs.rm(MOUNT + "/proof", recursive=True)
    expect("a file in a removed directory", client.read("/proof/binary"), None)
    client.close()


def main(kind: str, setting: str, *flags: str) -> None:
    provider: dict[str, Any]
    if kind == "redis":
        redis = {"endpoints": [setting], "command_timeout_ms": 10_000}
        provider = {"provider": "redis", "redis": redis}
    else:
        provider = {"provider": "dynamic", "dynamic": json.loads(setting)}
    with tempfile.TemporaryDirectory() as root:
        check(Path(root), provider, "--warm" in flags)
    print(f"OpenViking {version('openviking')} passes")


if __name__ == "__main__":
    main(*sys.argv[1:])
