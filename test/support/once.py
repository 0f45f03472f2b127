"""Work that a run does only once, though several of pytest's processes need it."""

import fcntl
import os
import signal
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
            status.write_text(str(run_in_own_session(command, output)))
        # A child that outlives the command would otherwise keep the lock.
        fcntl.flock(output, fcntl.LOCK_UN)
    if status.read_text() != "0":
        pytest.fail(f"{name} failed:\n{log.read_text(errors='replace')[-6000:]}", pytrace=False)


def run_in_own_session(command, output):
    """Returns the command's status. An interrupt ends the command with all of its children."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
    with subprocess.Popen(command, **streams, cwd=ROOT, start_new_session=True) as process:
        try:
            return process.wait()
        except BaseException:
            os.killpg(process.pid, signal.SIGTERM)
            raise


def build_sh(script):
    """The command that runs a script with the functions and lists of contrib/build.sh."""
    return ["bash", "-c", f'root=$0 && source "$root/contrib/build.sh" && {script}', str(ROOT)]


# For `once`: runs a command on processor time that nothing else wants. The kernel shares time out
# among sessions first, so the command's session gets a low priority too.
WHEN_IDLE = [
    *("sh", "-c"),
    '{ echo 19 >/proc/self/autogroup; } 2>/dev/null; exec nice -n 19 "$@"',
    "sh",
]
