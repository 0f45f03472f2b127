"""Builds for an Open MPI that has no component headers, in the way that docs/support.md gives.

That Open MPI is conda-forge's, of the release whose source Debian has. Unlike Debian's, it is built
for CUDA.
"""

import pytest

from support.builds import MAKE, UNOPTIMIZED
from support.debian_packages import unpack_source
from support.downloads import from_conda_forge
from support.machine import ROOT

pytestmark = pytest.mark.full_matrix

FOLDER = ROOT / "build/no-headers"


def fetch_open_mpi(release):
    return from_conda_forge(f"no-headers/ompi-{release}", f"openmpi={release}", "bin/mpirun")


@pytest.fixture
def open_mpi(open_mpi_4_1):
    """The prefix of conda-forge's Open MPI."""
    return fetch_open_mpi(open_mpi_4_1)


@pytest.fixture
def prefix(local, build, open_mpi):
    """Where the components that were built for conda-forge's Open MPI are installed."""
    target = "targets/x86_64-linux"
    cuda = from_conda_forge("no-headers/cuda", "cuda-cudart-dev_linux-64", target) / target
    tree, objects, prefix = FOLDER / "tree", FOLDER / "build", FOLDER / "prefix"
    if not (tree / "Makefile").exists():
        source = unpack_source("openmpi-bin")
        options = (f"--with-cuda={cuda}", "--with-ucx=/usr")
        local.run(ROOT / "contrib/configure-ompi", open_mpi, source, tree, *options)
    objects.mkdir(exist_ok=True)
    if not (objects / "Makefile").exists():
        options = (f"--prefix={prefix}", f"--with-ompi={open_mpi}", f"--with-ompi-source={tree}")
        local.run(ROOT / "configure", *options, *UNOPTIMIZED, cwd=objects)
    local.run(*MAKE, "install-componentLTLIBRARIES", cwd=objects)
    return prefix


def mpirun(hosts, open_mpi, prefix, *arguments, status=0):
    """Runs a job of the Open MPI in `open_mpi` with the Roceway in `prefix`."""
    env = {"PATH": f"{open_mpi}/bin:{hosts.env['PATH']}", "LD_LIBRARY_PATH": open_mpi / "lib"}
    folders = f"{open_mpi}/lib/openmpi:{prefix}/lib/openmpi"
    options = ("--mca", "pml", "roceway", "--mca", "mca_base_component_path", folders)
    return hosts.run("mpirun", *options, *arguments, env=env, status=status)


@pytest.mark.usefixtures("build")  # It makes the script configure.
@pytest.mark.limit(300)
def test_configure_asks_for_a_tree(local, open_mpi):
    configure = local.run(ROOT / "configure", f"--with-ompi={open_mpi}", status=1)
    assert "without its component headers" in configure.output


def test_a_build_for_other_options_is_refused(hosts, build, open_mpi):
    program = (build.folder / "test/mpi/mpi_cases", "self")
    job = mpirun(hosts, open_mpi, build.prefix, "-np", 1, *program, status=1)
    assert "whose opal_convertor_t has" in job.output


@pytest.fixture(params=["same-release", "4.1.1"])
def runtime(request, open_mpi):
    """The prefix of the Open MPI that a job runs with."""
    return open_mpi if request.param == "same-release" else fetch_open_mpi(request.param)


@pytest.mark.limit(170)
def test_jobs_run(prefix, runtime, hosts, build):
    options = ("-np", 4, "-H", "h1:2,h2:2", "--mca", "mpi_yield_when_idle", 1)
    program = (build.folder / "test/mpi/mpi_cases", "--light")
    counters = ("--nonzero=sends_network", "--nonzero=sends_shared_memory")
    topics = ("sizes", "modes", "datatypes", "communicators", "one_sided")
    mpirun(hosts, runtime, prefix, *options, *program, *counters, *topics, status=0)
