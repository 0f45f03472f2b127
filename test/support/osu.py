"""Finds the OSU micro-benchmarks."""

import os
from pathlib import Path


def osu_programs(folder):
    """The programs that are installed under a folder. There are none if the folder is None."""
    files = sorted(Path(folder).resolve().rglob("osu_*")) if folder else []
    return [file for file in files if file.is_file() and os.access(file, os.X_OK)]
