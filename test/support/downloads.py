"""Fetches programs that only a few tests need."""

import shutil

import pytest

from support.machine import ROOT
from support.once import once


def from_conda_forge(name, packages, witness, dependencies=False):
    """Installs packages in build/NAME, unless that has the file `witness`, and returns the folder.

    Dependencies are left out unless they are asked for, as those libraries would take the place of
    the system's.
    """
    folder = (ROOT / "build" / name).resolve()
    if not (folder / witness).exists() and not shutil.which("micromamba"):
        pytest.skip("micromamba is missing")
    create = ["micromamba", "create", "--quiet", "--yes", "--prefix", folder]
    create += ["--override-channels", "--channel", "conda-forge", *packages.split()]
    create += [] if dependencies else ["--no-deps"]
    # The witness is looked for under the lock, as another process may be halfway through.
    unless_there = ("sh", "-c", 'test -e "$0" || "$@"', folder / witness)
    once(f"conda-{name.replace('/', '-')}", *unless_there, *create)
    return folder
