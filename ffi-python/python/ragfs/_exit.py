"""Closes what is still open when the interpreter ends, so that a store keeps its last puts."""

import atexit
from contextlib import ExitStack
from typing import Protocol
from weakref import WeakSet


class Handle(Protocol):
    def _close_now(self) -> None: ...


handles: WeakSet[Handle] = WeakSet()


@atexit.register
def close_all() -> None:
    # One that fails doesn't keep the others open.
    with ExitStack() as closing:
        for handle in list(handles):
            closing.callback(handle._close_now)
