import re

import pytest


@pytest.fixture
def open_mpi_release(local):
    """The release of this system's Open MPI, such as 4.1.4."""
    return re.match(r"Open MPI v([\d.]+)", local.run("ompi_info", "--version").stdout)[1]


@pytest.fixture
def open_mpi_4_1(open_mpi_release):
    """The same release, for tests that need the series 4.1."""
    if not open_mpi_release.startswith("4.1."):
        pytest.skip("this system's Open MPI is not 4.1")
    return open_mpi_release
