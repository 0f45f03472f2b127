"""The test programs of Debian's OpenCoarrays, which is built on one-sided MPI."""

import fnmatch
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.full_matrix

# The number of images that a program needs. The first pattern that matches its name counts.
IMAGES = [
    (1, "issue-511-*"),
    (8, "issue-488-* issue-493-* sync_team team_number"),
    (3, "teams_subset get_communicator *sendget_convert_* strided_sendget convert-before-put"),
    (3, "asynchronous_* issue-422-send-get static_event_* sync_image_ring_*"),
    (2, "*_alloc_mixed async_comp_alloc_2"),
    (4, "co_* sync[ai]* *_team team_* atomics image_* random_init *_p2p_* get_with_vector_*"),
    (4, "*_proc duplicate_* source-*"),
    (5, "teams_*"),
    (6, "async_comp_alloc"),
    (2, "*"),
]
STOCK = "mpirun --mca pml ob1 --mca btl tcp,vader,self --mca osc pt2pt,sm"


def pytest_generate_tests(metafunc):
    files = Path("/usr/lib").glob("*/open-coarrays/openmpi/bin/OpenCoarrays-*-tests/*")
    # Those of failed images need ULFM, and OpenCoarrays leaves them out without it.
    programs = sorted(file for file in files if not file.name.startswith("image_fail"))
    metafunc.parametrize("program", programs, ids=[file.name for file in programs])


def images_of(program):
    return next(
        images
        for images, patterns in IMAGES
        if any(fnmatch.fnmatch(program.name, pattern) for pattern in patterns.split())
    )


def passes(hosts, program, *launcher):
    options = ("--mca", "mpi_yield_when_idle", 1, "--oversubscribe", "-np", images_of(program))
    arguments = ["true"] if program.name.startswith("issue-488-") else []
    job = hosts.run("timeout", "-k", 5, 90, *launcher, *options, program, *arguments, status=None)
    # One program ends with ERROR STOP on purpose.
    ended_well = job.status == 0 or "_abort_" in program.name
    return ended_well and re.search("[Tt]est passed", job.output) is not None


@pytest.mark.limit(300)
@pytest.mark.parametrize(
    "place",
    [
        pytest.param("two-hosts", marks=pytest.mark.hosts(hosts=2)),
        pytest.param("one-host", marks=pytest.mark.hosts(hosts=1)),
    ],
)
def test_a_program_passes(hosts, build, program, place):
    if passes(hosts, program, build.roceway, "run", "--no-host-check", "mpirun"):
        return
    # This program fails on Open MPI's own transports in only two runs of three.
    runs = 8 if "increment_my_neighbor" in program.name else 1
    if not all(passes(hosts, program, *STOCK.split()) for _ in range(runs)):
        pytest.skip("it fails on Open MPI's own transports too")
    pytest.fail(f"{program.name} fails on {place} over Roceway alone")
