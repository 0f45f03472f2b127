"""Buffers on GPUs, against the stand-ins of test/gpu."""

import re
from pathlib import Path

import pytest

from mpi import marks
from mpi.jobs import TOPICS, assert_passes_in_silence, assert_says_once, gpu_libraries, with_gpu
from support.machine import ROOT
from support.mpi import assert_says

pytestmark = marks.roceway_only

GPU_CHECK = ROOT / "contrib/gpu-check"
mixed_memory = pytest.mark.env(STAND_IN_GPU_MIXED=1)
# Where the kinds of memory are mixed, `protocols` cannot tell which protocol to expect.
MIXED_TOPICS = [topic for topic in TOPICS if topic != "protocols"]


def check_on_gpu(mpi, vendor, placement, *arguments):
    """Runs the light form of cases with their buffers on the GPU."""
    # AddressSanitizer would otherwise insist on being the first library.
    asan_options = f"verify_asan_link_order=0:{mpi.hosts.env.get('ASAN_OPTIONS', '')}"
    job = with_gpu(mpi, vendor).start_cases(
        placement,
        *("--nonzero=gpu_bytes_staged", "--on-gpu", "--light", *arguments),
        through=("env", f"LD_PRELOAD={gpu_libraries(mpi.build)}/on_gpu.so"),
        env={"ASAN_OPTIONS": asan_options},
    )
    assert_passes_in_silence(job)


@pytest.mark.builds("plain", "address", "debian-13")
@mixed_memory
@pytest.mark.limit(180, sanitized=300)
def test_kinds_of_memory_may_be_mixed(mpi):
    check_on_gpu(mpi, "cuda", "2+2", *MIXED_TOPICS, "scheduled", "one_sided")


@pytest.mark.builds("plain", "address", "debian-13")
@pytest.mark.limit(180, sanitized=300)
def test_every_collective_takes_gpu_buffers(mpi):
    with_gpu(mpi, "cuda").cases("2+2", "every_collective")


@marks.every_threaded_build
@marks.yielding
@mixed_memory
@pytest.mark.limit(180, sanitized=300)
def test_threads_use_gpu_buffers_at_once(mpi):
    topics = "threads", "scheduled_threads", "one_sided_threads"
    check_on_gpu(mpi, "hip", "2+2", "--thread-multiple", *topics)


@pytest.mark.limit(180)
def test_gpu_buffers_cross_the_network(mpi):
    check_on_gpu(mpi, "hip", "1+1", *TOPICS, "scheduled", "one_sided")


@mixed_memory
@pytest.mark.env(STAND_IN_HIP_5=1)
@pytest.mark.limit(180)
def test_gpu_buffers_cross_shared_memory(mpi):
    check_on_gpu(mpi, "hip", "2", *MIXED_TOPICS, "one_sided")


@pytest.mark.builds("plain", "debian-13")
@marks.lossy
@pytest.mark.limit(300)
def test_gpu_buffers_stay_right_under_loss(mpi):
    check_on_gpu(mpi, "cuda", "1+1", "--nonzero=retransmissions", *TOPICS, "scheduled", "one_sided")


@marks.little_credit
@pytest.mark.limit(120)
def test_gpu_buffers_are_sent_without_credit(mpi):
    check_on_gpu(mpi, "cuda", "1+1", "cancel", "stress")


@pytest.mark.env(OMPI_MCA_coll="^roceway")
@pytest.mark.limit(120)
def test_open_mpis_own_collectives_take_gpu_buffers(mpi):
    with_gpu(mpi, "hip").cases("2+2", "--zero=collectives", "every_collective")


@pytest.mark.parametrize(
    ("vendor", "placement", "options"),
    [
        pytest.param("cuda", "1+1", [], id="cuda"),
        pytest.param("hip", "2", [], id="hip"),
        pytest.param("cuda", "1+1", ["--thread-multiple"], id="with_threads"),
    ],
)
def test_the_drivers_rules_are_kept(mpi, vendor, placement, options):
    with_gpu(mpi, vendor).cases(placement, *options, "gpu")


@pytest.mark.env(ROCEWAY_GPU_DIRECT="on")
def test_nothing_is_registered_without_a_nic(mpi):
    with_gpu(mpi, "cuda").cases("2+2", "--zero=gpu_registrations", "gpu_indirect")


def test_a_window_on_a_gpu_is_refused_with_a_remedy(mpi):
    job = with_gpu(mpi, "cuda").start_cases("1+1", "gpu_window").wait()
    assert_says_once(job, "refuses a window in a GPU's own memory", "managed memory")


def test_a_failing_gpu_ends_the_job(mpi):
    job = with_gpu(mpi, "cuda").start_cases("1+1", "gpu_failure").wait("failure")
    assert_says(job, "h2 cannot use a buffer on a GPU", "error 700 in cuMemcpyAsync")


@pytest.mark.builds("plain", "debian-13")
@pytest.mark.hosts(clean_env=True)
def test_the_query_for_gpu_support_says_yes_only_over_roceway(mpi, hosts, build):
    query = *mpi.cases_program, "gpu_query"
    with_option = build.roceway, "run", "--no-host-check", "--gpu"
    hosts.run(*with_option, "mpirun", "-np", 2, "-H", "h1,h2", *query)
    # Open MPI 5 needs no option.
    if not mpi.is_open_mpi_4():
        mpi.run("1+1", *query)
    # A job that opts out gets Open MPI's own answer, so the case fails.
    job = mpi.with_module("--gpu").start_bare("--mca", "pml", "ob1", *query, "--stock")
    assert "MPIX_Query_cuda_support() == 1" in job.wait("failure").output


def test_info_lists_the_gpus(hosts, build):
    info = build.info(hosts, env={"LD_LIBRARY_PATH": gpu_libraries(build)})
    drivers = info["gpu_drivers"]
    assert [(driver["vendor"], driver["version"], driver["devices"]) for driver in drivers] == [
        ("CUDA", "12.4", ["Stand-in 0", "Stand-in 1"]),
        ("HIP", "6.2", ["Stand-in 0", "Stand-in 1"]),
    ]


def assert_checks_and_times(gpu_check):
    def count(start):
        return len(re.findall(f"^{start}", gpu_check.stdout, re.MULTILINE))

    assert count("device memory: all results are right") == count("==") > 0
    assert count(" 4194304 ") > 0


@pytest.mark.limit(120)
def test_gpu_check_passes_between_hosts(hosts, build):
    options = "--build", build.folder, "--stand-in=hip", "--hosts", "h1, h2"
    assert_checks_and_times(hosts.run(GPU_CHECK, *options))


@pytest.mark.limit(180)
@pytest.mark.slow
def test_the_pack_of_gpu_check_needs_nothing_installed(mpi, hosts, build, folder):
    if not mpi.is_open_mpi_4():
        pytest.skip("only Open MPI 4.1 can be packed")
    hosts.run(GPU_CHECK, "--build", build.folder, "--pack", "pack")
    # The hosts have mounts of their own, so only they lose these folders.
    names = "openmpi", "pmix2", "ucx"
    libraries = [path for name in names for path in Path("/usr/lib").glob(f"*/{name}")]
    assert {path.name for path in libraries} == set(names)
    for path in [*libraries, "/usr/share/openmpi", "/etc/openmpi"]:
        hosts.run("mount", "-n", "-t", "tmpfs", "none", path)
    # The host has a component of another PMIx, which the packed PMIx cannot load.
    pmix = next(path for path in libraries if path.name == "pmix2")
    hosts.run("install", "-D", "/dev/null", pmix / "lib/pmix/pmix_mca_pcompress_zlib.so")
    clean = "env", "-i", "PATH=/usr/bin:/bin", f"HOME={folder}"
    gpu_check = hosts.run(*clean, "pack/gpu-check", "--stand-in")
    assert_checks_and_times(gpu_check)
    assert "pcompress" not in gpu_check.output


@pytest.mark.builds("plain", "debian-13")
def test_open_mpi_5_is_taught_to_copy_gpu_memory(mpi):
    if mpi.is_open_mpi_4():
        pytest.skip("only Open MPI 5 can be taught to copy a GPU's memory")
    with_gpu(mpi, "cuda").cases("1+1", "gpu_open_mpi_5")
