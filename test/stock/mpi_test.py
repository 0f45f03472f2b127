"""Open MPI's pml/ucx and osc/ucx, OpenSHMEM and MPICH under `roceway run --ucx`."""

import pytest

from stock.checks import assert_went_over_roce, ucx_complaints
from support.downloads import from_conda_forge
from support.machine import ROOT, write_script
from support.mpi import messages
from support.osu import osu_programs

pytestmark = [
    pytest.mark.matrix,
    pytest.mark.limit(180),
    pytest.mark.env(OMPI_MCA_mpi_yield_when_idle=1),
]

SOURCES = ROOT / "test/stock"


def run_over_roceway(hosts, build, *command):
    """Runs a job that must succeed over RoCE without a complaint, and returns its output."""
    # To UCX, test hosts share memory. Open MPI's launcher hands on only what is listed.
    env = {"UCX_SHM_DEVICES": "", "OMPI_MCA_mca_base_env_list": "UCX_SHM_DEVICES"}
    job = hosts.run(build.roceway, "run", "--ucx", *command, env=env, merged=True)
    assert_went_over_roce(hosts)
    assert messages(job) == []
    assert ucx_complaints(job) == []
    return job.output


@pytest.mark.builds("plain", "debian-13")
@pytest.mark.hosts(clean_env=1)
@pytest.mark.env(OMPI_MCA_osc="ucx")
def test_open_mpi_gets_the_right_data(hosts, build):
    hosts.run("mpicc.openmpi", SOURCES / "exchange.c", "-o", "exchange")
    output = run_over_roceway(hosts, build, "mpirun", "-np", 4, "-H", "h1:2,h2:2", "./exchange")
    assert "4 ranks got the right data" in output


@pytest.mark.limit(240)
def test_open_mpi_passes_the_cases(hosts, build):
    # osc/ucx hands UCP atomics on types that it refuses, so the cases for accumulates are left out.
    cases = [
        *("sizes", "matching", "datatypes", "collectives"),
        "one_sided.put_and_get_in_every_flavor_and_epoch",
        "one_sided.many_small_accesses_all_arrive",
        "one_sided.fences_separate_rounds",
    ]
    program = (build.folder / "test/mpi/mpi_cases", "--stock", "--light", *cases)
    run_over_roceway(hosts, build, "mpirun", "-np", 2, "-H", "h1,h2", *program)


@pytest.mark.hosts(clean_env=1)
def test_openshmem_gets_the_right_data(hosts, build):
    hosts.run("oshcc", SOURCES / "symmetric.c", "-o", "symmetric")
    output = run_over_roceway(hosts, build, "oshrun", "-np", 2, "-H", "h1,h2", "./symmetric")
    assert "2 ranks got the right data" in output


@pytest.fixture
def mpich(hosts, origin):
    """MPICH's compiler, and its launcher for both hosts. conda-forge's brings its own UCX."""
    if origin == "debian":
        mpicc, mpiexec = "mpicc.mpich", ["mpiexec.mpich"]
        hosts.require(mpicc, "libmpich-dev")
    else:
        prefix = from_conda_forge("mpich", "mpich", "bin/mpichversion", dependencies=True)
        mpicc = prefix / "bin/mpicc"
        mpiexec = [prefix / "bin/mpiexec", "-genv", "LD_LIBRARY_PATH", prefix / "lib"]
    agent = write_script(hosts.folder / "agent", 'exec /run/netns/.agent --enter "$@"')
    return mpicc, [*mpiexec, "-launcher", "rsh", "-launcher-exec", agent, "-hosts", "h1,h2"]


@pytest.mark.hosts(clean_env=1)
@pytest.mark.parametrize(
    "origin", ["debian", pytest.param("conda-forge", marks=pytest.mark.full_matrix)]
)
def test_mpich_gets_the_right_data(hosts, build, mpich):
    mpicc, mpiexec = mpich
    hosts.run(mpicc, SOURCES / "exchange.c", "-o", "exchange", env={"MPICH_CC": "cc"})
    output = run_over_roceway(hosts, build, *mpiexec, "-n", 2, "./exchange")
    assert "2 ranks got the right data" in output


def pytest_generate_tests(metafunc):
    if "benchmark" in metafunc.fixturenames:
        programs = osu_programs(metafunc.config.option.mpich_osu)
        benchmarks = [file for file in programs if file.name not in ("osu_hello", "osu_init")]
        metafunc.parametrize("benchmark", benchmarks, ids=[file.name for file in benchmarks])


@pytest.mark.full_matrix
@pytest.mark.given("mpich_osu")
@pytest.mark.limit(600)
@pytest.mark.hosts(clean_env=1)
@pytest.mark.parametrize("origin", ["conda-forge"])
def test_mpich_runs_an_osu_benchmark(hosts, build, mpich, benchmark):
    """The benchmarks must have been built with build/mpich/bin/mpicc."""
    _, mpiexec = mpich
    ask = (build.roceway, "run", "--ucx", *mpiexec, "-n", 2, benchmark, "--help")
    validates = "-c, --validation" in hosts.run(*ask, status=None).output
    # The validation of this one fails over UCX's TCP too.
    validates &= not benchmark.name.endswith("_allreduce_persistent")
    options = ["-i", 2, "-x", 1, *(["-c"] if validates else [])]
    if benchmark.name.endswith("_mt"):
        options += ["-t", "2:2"]  # It validates only with as many senders as receivers.
    ranks = 4 if "neighbor" in benchmark.name else 2
    output = run_over_roceway(hosts, build, *mpiexec, "-n", ranks, benchmark, *options).lower()
    assert "fail" not in output
    assert "pass" in output or not validates
