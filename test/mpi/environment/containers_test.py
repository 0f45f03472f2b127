"""Ranks of one host that run in namespaces of their own, as a container runtime starts them."""

import re

import pytest

from mpi import marks
from mpi.jobs import (
    assert_fails_promptly,
    assert_passes_in_silence,
    assert_says_once,
    by_rank,
)
from support.hosts import LAB

pytestmark = [marks.roceway_only, marks.yielding]

# What a container may have of its own: the options of unshare, and a command that sets it up.
KINDS = {
    "user": (["--user", "--map-root-user"], ":"),
    "pid": (["--pid", "--fork", "--kill-child", "--mount-proc"], ":"),
    "ipc": (["--ipc"], ":"),
    "uts": (["--uts"], "hostname box$OMPI_COMM_WORLD_RANK"),
    "shm": ([], "mount -t tmpfs none /dev/shm"),
    "full_shm": ([], "mount -t tmpfs -o size=64k none /dev/shm"),
}
ALL_KINDS = ("user", "pid", "ipc", "uts", "shm")
WORK = (
    *("--light", "modes", "one_sided_neighbours"),
    "one_sided.accumulates_of_all_ranks_are_atomic_and_applied_once",
)


def container(hosts, *kinds):
    """The wrapper that runs a command in a container."""
    if "user" in kinds and not hosts.succeeds("unshare", *KINDS["user"][0], "true"):
        pytest.skip("this system refuses user namespaces")
    options = [option for kind in kinds for option in KINDS[kind][0]]
    setup = " && ".join(KINDS[kind][1] for kind in kinds)
    # The first process of a PID namespace is deaf to signals, so a shell takes that place.
    return ["unshare", "--mount", *options, "sh", "-c", f'{setup} && "$@"; exit', "sh"]


def start(mpi, placement, wrapper, *arguments):
    return mpi.start_cases(placement, *arguments, through=("--mca", "btl", "self", *wrapper))


def check_within_the_host(mpi, placement, wrapper, *arguments):
    """Nothing may go over the network, and nobody may complain."""
    job = start(mpi, placement, wrapper, *arguments, "--zero=sends_network", "--zero=bytes_sent")
    assert_passes_in_silence(job)
    assert not re.search("UCX +(ERROR|WARN)", job.output)


@pytest.mark.limit(180)
def test_memory_is_shared_across_all_kinds_of_namespace(mpi, hosts):
    further_work = (
        *("matching", "stress", "collectives", "datatypes.long_pipeline_keeps_its_place"),
        "one_sided.put_and_get_in_every_flavor_and_epoch",
        "one_sided.exclusive_locks_exclude_all_other_kinds",
    )
    check_within_the_host(mpi, "4", container(hosts, *ALL_KINDS), *WORK, *further_work)


def test_the_keeper_is_woken_from_another_container(mpi, hosts):
    case = "one_sided.every_call_completes_while_the_target_computes"
    check_within_the_host(mpi, "2", container(hosts, *ALL_KINDS), "--light", case)


# The sanitizers take only this kind, as they cannot look for leaks in a PID namespace.
@marks.with_address
@pytest.mark.limit(120)
def test_single_copies_work_with_a_private_dev_shm(mpi, hosts):
    check_within_the_host(mpi, "2", container(hosts, "ipc", "shm"), "--nonzero=sends_read", *WORK)


@pytest.mark.limit(90)
@pytest.mark.parametrize("kind", ["user", "pid", "uts"])
def test_memory_is_shared_across_one_kind_of_namespace(mpi, hosts, kind):
    check_within_the_host(mpi, "2", container(hosts, kind), *WORK)


# With `user`, the rank outside may open the memory of the one inside, but not the other way round.
@pytest.mark.limit(90)
@pytest.mark.parametrize("kind", ["user", "full_shm"])
def test_memory_is_shared_with_a_rank_outside(mpi, hosts, kind):
    check_within_the_host(mpi, "2", by_rank({1: container(hosts, kind)}), *WORK)


def test_descriptors_may_run_out_before_containers_meet(mpi, hosts):
    case = "shortage.of_descriptors_at_first_contact"
    check_within_the_host(mpi, "2", container(hosts, *ALL_KINDS), case)


@pytest.mark.env(PMIX_MCA_ptl_base_if_include="e0")
def test_a_pod_with_its_own_network_is_reached_over_roce(mpi):
    """Rank 1 has the network and the name of h2, and mpirun takes it to be on h1."""
    pod = by_rank({1: [LAB / "hosts", "--on", "h2"]})
    job = start(mpi, "2", pod, "--nonzero=sends_network", "--light", "modes").wait()
    assert_says_once(job, "shared memory", "over RoCE", "separate networks")


def test_a_rank_that_cannot_see_its_namespaces_is_reached_over_roce(mpi, hosts):
    """Over shared memory, it would not notice a death."""
    blind = "sh", "-c", 'mount -t tmpfs none "/proc/$$/ns" && exec "$@"', "sh"
    wrapper = by_rank({1: [*container(hosts, "user"), *blind]})
    job = start(mpi, "2", wrapper, "--nonzero=sends_network", "--light", "modes").wait()
    assert_says_once(job, "shared memory", "over RoCE", "/proc")


def test_a_death_in_a_container_is_named(mpi, hosts):
    # Only a process in the container knows the rank's ID. It lives on, so mpirun sees nothing.
    killer = '"$@" & until [ -e strike ]; do sleep 0.05; done; kill -KILL $! && sleep 600'
    wrapper = *container(hosts, *ALL_KINDS), *by_rank({1: ["sh", "-c", killer, "sh"]})
    job = start(mpi, "2", wrapper, "doomed.one_only_waits")
    hosts.wait_for_cue("ready0")
    hosts.wait_for_cue("ready1")
    hosts.give_cue("strike")
    hosts.give_cue("go")
    assert_fails_promptly(job)
    assert_says_once(job, "over shared memory", "has died")
