import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import fsspec
import pytest
from conftest import run
from fsspec.tests import abstract


@pytest.fixture
def remote(root: Path) -> Any:
    return fsspec.filesystem("ragfs", root=root)


class TestAbstractSuite(
    abstract.AbstractCopyTests,
    abstract.AbstractGetTests,
    abstract.AbstractOpenTests,
    abstract.AbstractPipeTests,
    abstract.AbstractPutTests,
    abstract.AbstractFixtures,
):
    @pytest.fixture
    def fs(self, remote: Any) -> Any:
        return remote

    @pytest.fixture
    def fs_path(self) -> str:
        return "/docs"


def test_the_pandas_example_runs() -> None:
    example = Path(__file__).parent.parent / "examples/read_with_pandas.py"
    assert "Oslo" in subprocess.check_output([sys.executable, example], text=True)


def test_a_large_file_is_written_at_once_and_read_as_one_version(remote: Any, root: Path) -> None:
    content = os.urandom(12 << 20)
    with remote.open("new/large", "wb") as file:
        file.write(content[:7_000_000]), file.write(content[7_000_000:])
        assert not (root / "new/large").exists()
    assert remote.cat_file("new/large", -5, -2) == content[-5:-2]
    with remote.open("ragfs://new/large") as file:
        file.seek(100)
        assert file.read(10) == content[100:110]
        remote.pipe("new/large", content[::-1])
        with pytest.raises(OSError, match="has changed"):
            file.read()


def test_a_failed_transaction_writes_nothing(remote: Any) -> None:
    with pytest.raises(KeyError), remote.transaction:
        with remote.open("a.md", "w") as file:
            file.write("lost")
        remote.pipe("piped", b"lost"), remote.open("new", "xb")
        raise KeyError
    assert remote.ls("/", detail=False) == ["/docs", "/a.md"]
    with remote.transaction:
        remote.open("a.md", "ab").write(b"four\n")
    assert remote.read_text("a.md") == "one\nneedle\nthree\nfour\n"


def test_no_move_or_removal_loses_other_files(remote: Any, root: Path) -> None:
    (root / "docs/deep/up").symlink_to("../..")
    before = remote.find("/")
    remote.mv("a.md", "/./a.md"), remote.mv("/a.md", "/"), remote.mv("docs", "/docs", True)
    remote.mv("/*.md", "/"), remote.mv("/docs/deep/up/*.md", "/")
    for source, target in [
        ("/docs", "/docs/deep"),
        ("/docs/", "/docs/deep"),
        ("/**", "/elsewhere"),
        (["/a.md", "/docs/b.txt"], ["/x"]),
        (["/a.md", "/docs/b.txt"], ["/x", "/x"]),
        (["/a.md", "/docs/b.txt"], ["/docs/b.txt", "/x"]),
    ]:
        with pytest.raises(ValueError):
            remote.mv(source, target, recursive=True)
    assert remote.find("/") == before
    remote.mv(["/docs"], ["/new/place"], recursive=True)
    remote.mv("/new/place/", "/new"), remote.mv("/new/*.txt", "/new/texts")
    assert remote.find("/new") == ["/new/deep/up", "/new/deep/文 c.md", "/new/texts/b.txt"]
    remote.rm("/new", recursive=True)
    assert remote.find("/") == ["/a.md"]


def test_threads_and_pickles_share_one_cache(remote: Any, root: Path) -> None:
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(pickle.loads, pickle.dumps(remote)).result()
    assert other is not remote
    assert other.files is remote.files


@pytest.mark.parametrize("size", [1, 6 << 20])
def test_an_open_file_is_written_once_through_a_fork_and_an_exit(root: Path, size: int) -> None:
    program = """
        import fsspec
        file = fsspec.filesystem("ragfs", root=sys.argv[1]).open("docs/b.txt", "ab")
        file.write(bytes(int(sys.argv[2])))
        if (child := os.fork()) == 0:
            sys.exit()
        os.waitpid(child, 0)
        file.write(b"end")
    """
    assert run(program, root, size).stderr == ""
    assert (root / "docs/b.txt").read_bytes() == b"hay\n" + bytes(size) + b"end"
