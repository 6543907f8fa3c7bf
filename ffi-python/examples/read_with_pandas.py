"""Reads a CSV file with pandas, through the cache. It needs ragfs, fsspec and pandas."""

import tempfile
from pathlib import Path

import pandas

with tempfile.TemporaryDirectory() as root:
    Path(root, "cities.csv").write_text("city,people\nLagos,17000000\nOslo,720000\n")
    # The root may as well be "s3://bucket/prefix".
    table = pandas.read_csv("ragfs://cities.csv", storage_options={"root": root})
    print(table)
