"""Work that a run does only once, though several of pytest's processes need it."""

import fcntl
import os
import subprocess
from pathlib import Path

import pytest

from support.machine import ROOT

# The variable that names the run's folder, in which each test has a folder of its own.
SCRATCH = "TEST_SCRATCH"


def once(name, *command):
    """Runs a command unless this run has already, and fails if the command did."""
    __tracebackhide__ = True
    log = Path(os.environ[SCRATCH]) / f"{name}.log"
    status = log.with_suffix(".status")
    with log.open("a") as output:
        fcntl.flock(output, fcntl.LOCK_EX)
        if not status.exists():
            result = subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=ROOT
            )
            status.write_text(str(result.returncode))
    if status.read_text() != "0":
        pytest.fail(f"{name} failed:\n{log.read_text(errors='replace')[-6000:]}", pytrace=False)


def build_sh(script):
    """The command that runs a script with the functions and lists of contrib/build.sh."""
    return ["bash", "-c", f'root=$0 && source "$root/contrib/build.sh" && {script}', str(ROOT)]


def install_packages(group):
    """Installs one of the lists of contrib/build.sh, such as `guest`."""
    once(f"packages-{group}", *build_sh(f'install_packages "${{{group}_packages[@]}}"'))


# Runs a command on processor time that nothing else wants. The kernel shares time out among
# sessions first, so the command needs a session of its own with a low priority.
WHEN_IDLE = [
    *("setsid", "--wait", "sh", "-c"),
    '{ echo 19 >/proc/self/autogroup; } 2>/dev/null; exec nice -n 19 "$@"',
    "sh",
]
