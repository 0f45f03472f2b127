"""Fixtures for the tests of `roceway info`, `check`, `stat`, `why`, `report` and `compare`."""

import pytest

pytest.register_assert_rewrite("ops.checker", "ops.common", "slurm.cluster")

from ops.checker import Checker  # noqa: E402
from ops.common import AS_NOBODY  # noqa: E402
from support.mpi import Mpi  # noqa: E402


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
