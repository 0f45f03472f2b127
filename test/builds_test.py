"""The later builds. These tests start at once, so that those are made while the first is tested."""

import pytest

from support.selection import BUILDING

pytestmark = [pytest.mark.aside, pytest.mark.xdist_group(BUILDING)]

# The beginnings of names by which instrumented code calls its sanitizer.
CALLS = {"address": ["__asan_report_", "__ubsan_handle_"], "thread": ["__tsan_read"]}


@pytest.mark.quick
@pytest.mark.builds("address", "thread")
def test_a_flavour_is_installed_with_its_sanitizer(system, build):
    command = [build.roceway] if build.sanitizer == "address" else []
    for file in (*command, build.prefix / "lib/openmpi/mca_pml_roceway.so"):
        symbols = system.run("nm", "--dynamic", "--undefined-only", file).stdout
        assert [name for name in CALLS[build.sanitizer] if name not in symbols] == []


@pytest.mark.full_matrix
@pytest.mark.builds("debian-13")
def test_debian_13_has_a_build_for_open_mpi_5(system, build):
    assert (build.prefix / "lib/openmpi/mca_pml_roceway.so").is_file()
    # The command refuses an mpirun of another version than it was built for.
    assert "(Open MPI) 5." in system.run(build.roceway, "run", "mpirun", "--version").stdout
