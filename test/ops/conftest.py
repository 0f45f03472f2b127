"""Fixtures for the tests of `roceway info`, `check`, `stat`, `why`, `report` and `compare`."""

import fcntl
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("ops.checker", "ops.common")

from ops.checker import Checker  # noqa: E402
from ops.common import AS_NOBODY  # noqa: E402
from support.mpi import Mpi  # noqa: E402
from support.once import SCRATCH  # noqa: E402


@pytest.fixture(autouse=True)
def processors(request):
    """A lock that this folder's `aside` tests share, as several together keep two cores busy."""
    with Path(os.environ[SCRATCH], "ops-processors.lock").open("a") as lock:
        if request.node.get_closest_marker("aside"):
            fcntl.flock(lock, fcntl.LOCK_SH)
        yield lock


@pytest.fixture
def alone(processors):
    """Keeps this folder's `aside` tests away from a test that compares speeds."""
    fcntl.flock(processors, fcntl.LOCK_EX)


@pytest.fixture
def local(local):
    # With Open MPI's own timeout, mpirun takes seconds to end a job that fails.
    return local.with_env(OMPI_MCA_mpi_yield_when_idle=1, OMPI_MCA_odls_base_sigkill_timeout=0)


@pytest.fixture
def mpi(hosts, build):
    """The tools look at jobs of Roceway, so --stock has no effect here."""
    return Mpi(hosts, build)


@pytest.fixture
def check(hosts, build):
    return Checker(hosts, build)


@pytest.fixture
def nobodys_roceway(hosts, build):
    """The words that run the command as another user."""
    if not hosts.succeeds(*AS_NOBODY, "true"):
        pytest.skip("there is no second user here")
    # The build may lie where other users cannot go. The test hosts have a /dev/shm of their own.
    hosts.run("install", build.roceway, "/dev/shm/roceway")
    return *AS_NOBODY, "/dev/shm/roceway"
