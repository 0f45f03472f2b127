"""Steps and checks that the jobs of test/mpi and test/nic share."""

import re
import shlex
import signal
import time

import pytest

from support.machine import wait_for
from support.mpi import assert_says, messages

# The topics of mpi_cases that hold wherever the ranks are. `protocols` is first because it counts
# on the credit that a job starts with.
TOPICS = (
    *("protocols", "sizes", "modes", "matching", "persistent", "probe", "cancel", "datatypes"),
    *("truncation", "self", "communicators", "collectives", "stress"),
)
YIELD = ("--mca", "mpi_yield_when_idle", 1)
# mpirun ends a job itself when a child of its own dies, so here the child is a shell that lives on.
OUTLIVING_SHELL = ("sh", "-c", '"$@" || { [ $? = 137 ] && sleep 600; }', "sh")
# Within this time, Roceway promises to end a job that cannot go on.
PROMISED_SECONDS = 30


def by_rank(wrappers):
    """A wrapper that starts some ranks through wrappers of their own. A key is a rank, or "*"."""
    branches = "".join(
        f'{rank}) exec {shlex.join(map(str, wrapper))} "$@";; '
        for rank, wrapper in wrappers.items()
    )
    return ["sh", "-c", f'case $OMPI_COMM_WORLD_RANK in {branches}esac; exec "$@"', "sh"]


def assert_passes_in_silence(job):
    __tracebackhide__ = True
    assert messages(job.wait()) == []


def assert_says_once(job, *patterns):
    """Roceway must have printed one message, in which each pattern is found."""
    __tracebackhide__ = True
    assert len(messages(job)) == 1
    assert_says(job, *patterns)


def assert_warns_once(job, *patterns):
    __tracebackhide__ = True
    assert_says_once(job.wait(), "^roceway: warning", *patterns)


def assert_refused(job, *patterns):
    """A job of the topic `modes` must end in MPI_Init, with a message."""
    __tracebackhide__ = True
    job.wait("failure")
    assert not re.search(r"^modes\.", job.output, re.MULTILINE), "the job got past MPI_Init"
    assert_says(job, *patterns)


def assert_fails_promptly(job):
    __tracebackhide__ = True
    start = time.monotonic()
    job.wait("failure")
    assert time.monotonic() - start <= PROMISED_SECONDS


def wait_for_message(job, pattern):
    __tracebackhide__ = True

    def is_printed():
        has_ended = job.status is not None
        found = re.search(f"^roceway:.*{pattern}", job.output, re.MULTILINE)
        assert found or not has_ended, f"the job ended without the message {pattern!r}"
        return found

    wait_for(f"the message {pattern!r}", is_printed)


def start_beside_the_launcher(mpi, *arguments):
    """Starts mpi_cases on two hosts. The last rail is mpirun's alone, so faults spare it."""
    last = f"e{int(mpi.hosts.env['RAILS']) - 1}"
    options = "--mca", "oob_tcp_if_include", last, *YIELD
    return mpi.start_cases("1+1", *arguments, through=options, env={"ROCEWAY_RAILS": f"!{last}"})


def stop_weather(job):
    """Ends the case weather.until_told_to_stop, which must pass."""
    __tracebackhide__ = True
    job.machine.give_cue("stop")
    return job.wait()


def run_with_a_stop(mpi, seconds, *arguments, both=False, while_stopped=lambda: None):
    """Runs a job whose rank 1 is stopped while rank 0 sends to it. With `both`, so is rank 0."""
    hosts = mpi.hosts
    job = mpi.start_cases("1+1", *arguments, "absence.traffic_resumes_after_a_stop")
    stopped = [hosts.wait_for_cue("ready")]
    hosts.kill(signal.SIGSTOP, *stopped)
    while_stopped()
    hosts.give_cue("go")
    sender = hosts.wait_for_cue("sent")
    if both:
        stopped.insert(0, sender)
        hosts.kill(signal.SIGSTOP, sender)
    time.sleep(seconds)
    hosts.kill(signal.SIGCONT, *stopped)
    return job.wait()


def gpu_libraries(build):
    return build.folder / "test/gpu/.libs"


def with_gpu(mpi, vendor):
    """Gives the ranks the stand-in for the driver of `cuda` or `hip`."""
    library = {"cuda": "libcuda.so.1", "hip": "libamdhip64.so.6"}[vendor]
    return mpi.with_env(STAND_IN_GPU=gpu_libraries(mpi.build) / library)


def require_memory(machine, gib):
    kib = re.search(r"MemAvailable: +(\d+)", machine.run("cat", "/proc/meminfo").stdout)[1]
    if (available := int(kib) >> 20) < gib:
        pytest.skip(f"this needs {gib} GiB of memory, and {available} are available")
