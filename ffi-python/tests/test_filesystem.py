import errno
import json
import os
import pickle
import sys
from pathlib import Path, PurePosixPath

import pytest
import ragfs
from conftest import eventually, run


def paths(found: list[ragfs.Entry] | list[ragfs.Match]) -> list[str]:
    return [one.path for one in found]


def test_reads_and_searches_give_bytes_and_lists(files: ragfs.FileSystem) -> None:
    assert files.read("/a.md") == files.read(PurePosixPath("a.md")) == b"one\nneedle\nthree\n"
    assert (files.read("a.md", 4, 6), files.read("a.md", 4, 0)) == (b"needle", b"")
    assert [(it.name, it.is_dir, it.size) for it in files.ls("/")] == [
        ("docs", True, 0),
        ("a.md", False, 17),
    ]
    assert [it.rel_path for it in files.tree("/docs")] == ["deep", "deep/文 c.md", "b.txt"]
    assert [files.read(it) for it in files.glob("/", "**/*.md")][1] == b"NEEDLE\n"
    (found,) = files.grep("/", "needle", before_context=1, after_context=5)
    assert found == ragfs.Match("/a.md", "a.md", 2, "needle", [(1, "one")], [(3, "three")])
    assert files.warm() == {"directories": 3, "files": 3, "bytes": 28, "skipped": 0}


def test_each_option_has_its_effect(files: ragfs.FileSystem, root: Path) -> None:
    files.write("/docs/.hidden", b"")
    os.utime(root / "docs/b.txt", (1, 1))
    assert paths(files.ls("/docs", offset=1, limit=1, sort_order="desc")) == ["/docs/b.txt"]
    assert paths(files.ls("/docs", sort_by="mtime"))[1:] == ["/docs/b.txt", "/docs/.hidden"]
    assert len(files.tree(show_hidden=True)) == len(files.tree()) + 1
    assert paths(files.tree(level_limit=1)) == ["/docs", "/a.md"]
    assert paths(files.tree(directories_only=True, offset=1, node_limit=5)) == ["/docs/deep"]
    assert paths(files.tree(node_limit=1)) == ["/docs"]
    first = files.glob("/", "**", page_size=2)
    assert first + files.glob("/", "**", after=first[-1]) == files.glob("/", "**")
    assert paths(files.glob("/", "**/.*", show_hidden=True, level_limit=2)) == ["/docs/.hidden"]
    assert len(files.grep("/", "needle", case_insensitive=True)) == 2
    for option in [
        {"recursive": False},
        {"node_limit": 1},
        {"exclude_path": "/docs"},
        {"level_limit": 2},
    ]:
        assert len(files.grep("/", "(?i)needle", **option)) == 1


def test_changes_reach_the_directory(files: ragfs.FileSystem, root: Path, tmp_path: Path) -> None:
    assert files.mkdir("/x/y", parents=True) is None
    files.create("/x/f")
    files.append("/x/f", b"abc")
    files.write("/x/f", bytearray(b"Z"), offset=1)
    files.truncate("/x/f", 4)
    files.chmod("/x/f", 0o600)
    files.rename("/x/f", "/x/y/g")
    assert files.read("/x/y/g") == (root / "x/y/g").read_bytes() == b"aZc\0"
    assert (files.stat("/x/y/g").mode, files.exists("/x/f")) == (0o600, False)
    large = os.urandom(5_000_000)
    (tmp_path / "large").write_bytes(large)
    files.upload(tmp_path / "large", "/x/y/g", append=True)
    assert files.read("/x/y/g") == b"aZc\0" + large
    files.upload(root / "x/y/g", "/x/y/g", append=True)
    assert files.read("/x/y/g", size=-1) == (b"aZc\0" + large) * 2
    files.remove("/x", recursive=True)
    assert not (root / "x").exists()


def test_hits_never_hide_an_edit(files: ragfs.FileSystem, root: Path) -> None:
    eventually(lambda: files.read("/a.md") and files.metrics()["hits"])
    version = files.stat("/a.md").version
    assert files.read("/a.md", version=version)
    (root / "a.md").write_text("edited")
    assert files.read("/a.md") == b"edited"
    with pytest.raises(OSError, match="has changed") as refusal:
        files.read("/a.md", version=version)
    assert refusal.value.errno == errno.ESTALE


def test_errors_are_pythons_own(files: ragfs.FileSystem, root: Path) -> None:
    (root / "out").symlink_to(root.parent)
    with pytest.raises(FileNotFoundError) as missing:
        files.read("/none")
    assert (missing.value.errno, missing.value.filename) == (errno.ENOENT, "/none")
    for error, call, *arguments in [
        (FileExistsError, files.create, "/a.md"),
        (IsADirectoryError, files.read, "/docs"),
        (NotADirectoryError, files.ls, "/a.md"),
        (PermissionError, files.ls, "/out"),
        (OSError, files.remove, "/docs"),
        (FileNotFoundError, files.upload, root / "none", "/a.md"),
        (IsADirectoryError, files.upload, root, "/a.md"),
        (OSError, files.upload, "/dev/zero", "/a.md"),
        (ValueError, files.read, "/../secret"),
        (ValueError, files.grep, "/", "("),
        (TypeError, files.write, "/a.md", "text"),
        (TypeError, files.read, None),
    ]:
        with pytest.raises(error):
            call(*arguments)
    with pytest.raises(ValueError, match="`name` or `mtime`"):
        files.ls(sort_by="size")
    assert files.read("/a.md").startswith(b"one")
    files.close()
    with pytest.raises(ValueError, match="closed"):
        files.ls()


def test_a_file_too_large_for_memory_is_refused_unread(root: Path) -> None:
    program = """
        import errno, resource
        files = ragfs.FileSystem(sys.argv[1])
        files.truncate("/a.md", 1 << 40)
        resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
        try:
            files.read("/a.md")
        except OSError as error:
            print(errno.errorcode[error.errno], files.read("/a.md", 4, 6))
    """
    assert run(program, root).stdout == "EFBIG b'needle'\n"


def test_results_pickle_and_print(files: ragfs.FileSystem) -> None:
    for found in [*files.tree(), files.stat("/a.md"), *files.grep("/", "e", after_context=1)]:
        assert {found} == {pickle.loads(pickle.dumps(found)), eval("ragfs." + repr(found))}


def test_it_opens_from_an_ov_conf(tmp_path: Path) -> None:
    config = {"storage": {"workspace": str(tmp_path), "agfs": {"cache": {"enabled": True}}}}
    (tmp_path / "ov.conf").write_text("\ufeff" + json.dumps(config, indent=1), newline="\r\n")
    with ragfs.FileSystem(config=config) as files:
        files.write("/a", b"a")
    with ragfs.FileSystem(config=tmp_path / "ov.conf") as files:
        assert files.read("/a") == (tmp_path / "viking/a").read_bytes() == b"a"
        assert "memory provider" in repr(files)


def test_bad_arguments_are_named(root: Path) -> None:
    for error, message, arguments in [
        (TypeError, "root", {}),
        (TypeError, "root", {"root": root, "config": "ov.conf"}),
        (TypeError, "settings go in that", {"config": "ov.conf", "provider": "store"}),
        (TypeError, "data_dir", {"root": root, "data_dir": "dir"}),
        (TypeError, "no cache", {"root": root, "provider": None, "namespace": "n"}),
        (FileNotFoundError, "none", {"root": root / "none"}),
        (FileNotFoundError, "none", {"config": root / "none"}),
        (NotADirectoryError, "a.md", {"root": root / "a.md"}),
        (ValueError, "invalid JSON", {"config": root / "a.md"}),
        (ValueError, "expected one of", {"root": root, "provider": "memcached"}),
        (ValueError, "did you mean endpoints", {"root": root, "provider": "redis", "endpoint": ""}),
        (
            ValueError,
            "inside the root",
            {"root": root, "provider": "store", "data_dir": root / "d"},
        ),
    ]:
        with pytest.raises(error, match=message):
            ragfs.FileSystem(**arguments)
    assert not (root / "d").exists()


def test_large_bytes_are_written_whole_and_then_let_go(files: ragfs.FileSystem) -> None:
    data = os.urandom(3 << 20)
    references = sys.getrefcount(data)
    files.write("/large", data)
    assert files.read("/large") == data
    assert sys.getrefcount(data) == references
