"""Prints files/a.md, by way of the installed wheel's filesystem and store."""

import importlib
import sys
import tempfile

ragfs = importlib.import_module("ragfs")

with tempfile.TemporaryDirectory() as directory, ragfs.Store(directory) as store:
    store.put("copy", ragfs.FileSystem(root="files").read("/a.md"))
    sys.stdout.buffer.write(store.get("copy"))
