"""Drives a native call from the running loop. src/asyncio.rs is the other half."""

import asyncio
import itertools
from weakref import WeakKeyDictionary

from ragfs._native import Call, Mailbox


class Waiting:
    """One loop's calls that wait for their tickets."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.mailbox = Mailbox()
        self.calls: dict[int, asyncio.Future[None]] = {}
        loop.add_reader(self.mailbox.fileno(), self.wake)

    def wake(self) -> None:
        for ticket in self.mailbox.take():
            woken = self.calls.get(ticket)
            if woken is not None and not woken.done():
                woken.set_result(None)


_loops: WeakKeyDictionary[asyncio.AbstractEventLoop, Waiting] = WeakKeyDictionary()
_tickets = itertools.count()


async def drive(call: Call) -> object:
    loop, ticket = asyncio.get_running_loop(), next(_tickets)
    waiting = _loops.get(loop) or _loops.setdefault(loop, Waiting(loop))
    try:
        while (done := call.poll(waiting.mailbox, ticket)) is None:
            woken = waiting.calls[ticket] = loop.create_future()
            await woken
        return done[0]
    finally:
        waiting.calls.pop(ticket, None)
        call.drop()
