import asyncio
import gc
import os
import socket
from pathlib import Path
from typing import Any

import pytest
import ragfs


def test_the_store_is_awaited(tmp_path: Path) -> None:
    values = {str(key): os.urandom(key * 3_000) for key in range(200)}

    async def main() -> None:
        async with ragfs.AsyncStore(tmp_path, l1_capacity=0) as store:
            await asyncio.gather(*(store.put(*pair) for pair in values.items()))
            assert await asyncio.gather(*map(store.get, values)) == list(values.values())
            await store.delete("1")
            assert await store.get_many(["0", "1"]) == [b"", None]
        with pytest.raises(ValueError, match="closed"):
            await store.get("0")

    asyncio.run(main())


def test_more_calls_than_threads_all_end(root: Path) -> None:
    async def main() -> None:
        async with ragfs.AsyncFileSystem(root) as files:
            await asyncio.gather(*(files.write(f"/docs/{n}", b"needle") for n in range(700)))
            found, listed = await asyncio.gather(files.grep("/docs", "needle"), files.ls("/docs"))
            assert (len(found), len(listed)) == (700, 702)
            with pytest.raises(FileNotFoundError):
                await files.read("/none")

    asyncio.run(main())


def test_a_waiting_call_leaves_the_loop_free_and_can_be_cancelled(
    silent_s3: tuple[socket.socket, dict[str, Any]],
) -> None:
    listener, config = silent_s3

    async def main() -> None:
        files, loop = ragfs.AsyncFileSystem(config=config), asyncio.get_running_loop()
        listener.setblocking(False)
        for call in [files.read("/a"), files.grep("/", "x")]:
            task = asyncio.create_task(call)
            request, _ = await loop.sock_accept(listener)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            # The request is given up too, long before its own deadline.
            async with asyncio.timeout(10):
                while await loop.sock_recv(request, 4096):
                    pass
            request.close()

    asyncio.run(main())


def test_loops_leave_no_descriptors_behind(root: Path) -> None:
    files = ragfs.AsyncFileSystem(root)
    counts = []
    for _ in range(15):
        assert asyncio.run(files.exists("/a.md"))
        gc.collect()
        counts.append(len(os.listdir("/dev/fd")))
    assert counts[-1] < counts[0] + 5
