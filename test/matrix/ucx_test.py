"""The plain flavour with other releases of UCX. Tests elsewhere run on the builds `ucx-*` too."""

import re

import pytest

from support.builds import ucx_variables
from support.google_tests import run_google_tests

pytestmark = pytest.mark.matrix


@pytest.mark.builds("ucx-*")
def test_the_release_is_the_one_that_is_loaded(system, build):
    release = re.escape(build.name.removeprefix("ucx-"))
    assert re.search(rf"version[=: ]+{release}\.", system.run("ucx_info", "-v").stdout)
    for file in (build.folder / "test/unit", build.prefix / "lib/openmpi/mca_pml_roceway.so"):
        assert f"{build.env['LD_LIBRARY_PATH']}/libuct.so" in system.run("ldd", file).stdout


@pytest.mark.builds("ucx-*")
@pytest.mark.limit(300)
def test_the_unit_tests_of_uct_pass(request, system, build):
    run_google_tests(request, system, build.folder / "test/unit", "--gtest_filter=*Uct.*")


@pytest.fixture
def variables(release):
    return ucx_variables(release)


@pytest.mark.full_matrix
@pytest.mark.parametrize("release", ["1.9", "1.12"])
def test_an_old_release_is_refused_by_name(hosts, build, release, variables):
    job = ("mpirun", "-np", 1, build.folder / "test/mpi/mpi_cases", "self")
    output = hosts.run(build.roceway, "run", *job, env=variables, status=1).output
    library = f"{variables['LD_LIBRARY_PATH']}/libucp.so.0"
    assert f"has UCX {release} ({library}), which this Roceway does not support" in output
