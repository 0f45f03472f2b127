"""What the tests of the operator's tools have in common."""

import re
import time

import pytest

from support.machine import wait_for

# A name that is markup in a page, and ends a string in JSON and in a metric.
ODD_NAME = "<i>\"\\&'x"
AS_NOBODY = "setpriv", "--reuid", 65534, "--regid", 65534, "--clear-groups"


def program(build, name):
    """One of the programs of this folder, such as `job`."""
    return build.folder / "test/ops" / name


def assert_finds(text, *patterns):
    """Each pattern must be found in the text. ^ and $ match at every line."""
    __tracebackhide__ = True
    for pattern in patterns:
        assert re.search(pattern, text, re.MULTILINE), f"nothing like {pattern!r} in:\n{text}"


def pick(entry, *keys):
    """Some values of a JSON object. One that it lacks is None."""
    return [entry.get(key) for key in keys]


def require_real_root(hosts):
    """In a user namespace the test hosts have a root too, but one with fewer rights."""
    if hosts.run("cat", "/proc/self/uid_map").stdout.split()[-1] != "4294967295":
        pytest.skip("this takes root")


def with_fake_dcb(hosts, build):
    """The same hosts, whose links now keep settings of DCB and PFC as a NIC does."""
    return hosts.with_env(LD_PRELOAD=program(build, ".libs/fake_dcb.so"))


def set_pfc(host, *priorities):
    host.run("dcb", "pfc", "set", "dev", "e0", "prio-pfc", *priorities)


def map_dscp(host, *dscp_to_priority):
    host.run("dcb", "app", "add", "dev", "e0", "dscp-prio", *dscp_to_priority)


def file_of_rank(hosts, pid, name):
    """The path under /proc of a nameless file that a rank has open."""
    found = hosts.run("find", f"/proc/{pid}/fd", "-lname", f"*{name}*")
    (path,) = found.stdout.splitlines()
    return path


def wait_for_answer(what, ask, condition):
    """Calls `ask` until its answer meets the condition, and returns that answer."""
    __tracebackhide__ = True

    def good_answer():
        answer = ask()
        if answer is not None and condition(answer):
            return [answer]
        # Each question starts processes, which take time from the job that is asked.
        time.sleep(0.1)
        return None

    return wait_for(what, good_answer)[0]


class Traffic:
    """A job whose ranks exchange checked messages until they are told to finish."""

    def __init__(self, mpi, placement, *, cwd="", executable=None, **variables):
        self._folder = mpi.hosts.folder / cwd
        self._folder.mkdir(exist_ok=True)
        for cue in ("running", "stop"):
            (self._folder / cue).unlink(missing_ok=True)
        executable = executable or program(mpi.build, "job")
        self._job = mpi.start(placement, executable, "traffic", cwd=cwd, env=variables)

    def wait_until_running(self):
        cue = self._folder / "running"
        wait_for("the traffic", lambda: cue.exists() or self._job.status is not None)
        assert self._job.status is None, self._job.output
        return self

    def finish(self):
        (self._folder / "stop").touch()
        assert "rounds were right" in self._job.wait().output
        return self._job
