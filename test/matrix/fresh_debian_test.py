"""The README's two commands on a fresh Debian 12 and 13."""

import re

import pytest

from support.machine import ROOT, require_root
from support.once import build_sh, once

pytestmark = [pytest.mark.full_matrix, pytest.mark.limit(3 * 3600)]


@pytest.fixture(params=["bookworm", "trixie"])
def in_the_clone(request):
    """The command that runs another command in a copy of the sources, on a Debian of this run."""
    require_root()
    suite = request.param
    system = ROOT / f"build/fresh-{suite}"
    debian = (ROOT / "contrib/lab/debian", suite, system)
    once(f"remove-{suite}", "rm", "-rf", "--one-file-system", system)
    once(f"bootstrap-{suite}", *debian, "true")
    once(f"sources-{suite}", *build_sh('copy_sources "$1"'), system / "root/roceway")
    return (*debian, "env", "-C", "/root/roceway")


def test_the_demo_runs(local, in_the_clone):
    local.run(*in_the_clone, "contrib/demo", status=0)


def test_the_tests_pass(local, in_the_clone):
    last_line = local.run(*in_the_clone, "test/run", status=0).stdout.splitlines()[-1]
    assert re.fullmatch(r"[1-9]\d* passed, 0 failed(, \d+ skipped)?", last_line)
