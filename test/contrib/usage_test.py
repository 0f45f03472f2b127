"""The commands in contrib explain themselves before they install, build or start anything."""

import re

import pytest

from support.machine import ROOT

# Those that run another command refuse with 125, which is no status of that command.
REFUSALS = {
    "bench/records": 2,
    "configure-ompi": 2,
    "cost": 2,
    "demo": 2,
    "gpu-check": 2,
    "hardship": 2,
    "lab/debian": 125,
    "lab/guest": 125,
    "lab/hosts": 125,
    "lab/slurm": 125,
    "make-deb": 2,
    "race": 2,
    "rails": 2,
}


@pytest.mark.parametrize("program", REFUSALS)
def test_help_is_printed(local, program):
    answer = local.run(ROOT / "contrib" / program, "--help")
    assert answer.stdout.startswith("usage: ")
    assert not answer.stderr


@pytest.mark.parametrize(("program", "status"), REFUSALS.items())
def test_an_unknown_option_is_refused(local, program, status):
    refusal = local.run(ROOT / "contrib" / program, "--unknown", status=status)
    assert re.search("usage: |unrecognized arguments", refusal.stdout + refusal.stderr)
