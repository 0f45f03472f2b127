"""Jobs on the stand-ins for real NICs that test/device/verbs/stand_in has."""

import re

import pytest

from mpi.jobs import stop_weather, wait_for_message, with_gpu
from nic.soft_roce import (
    ADDED_RAILS,
    BRIEF,
    BURSTS,
    FAILOVER,
    add_nics,
    assert_connected,
    nic_carries,
    start_on_stand_ins,
    wait_for_traffic,
    warnings,
)
from support.mpi import assert_says

pytestmark = pytest.mark.limit(120)

verbose = pytest.mark.env(ROCEWAY_LOG_LEVEL="info")
gpu_direct = pytest.mark.env(ROCEWAY_GPU_DIRECT="on")


def run_between(mpi, *profiles):
    """Datagrams, small messages, gathered ones, bursts and reads pass, and no queue pair fails."""
    counters = "--nonzero=nic_bytes_sent", "--zero=failovers"
    cases = "nic_costs.send_from_a_registered_buffer_is_not_copied", BURSTS, BRIEF
    with nic_carries(mpi.hosts, mib=2):
        job = start_on_stand_ins(mpi, profiles, *counters, *cases).wait()
    for profile in profiles:
        assert f"stand-in: {profile} sends" in job.output.splitlines()
    return job


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("mlx5", "bnxt_re_beside_mlx5"),
        pytest.param("irdma", "mana", marks=pytest.mark.slow),
        pytest.param("qedr", "hns", marks=pytest.mark.slow),
    ],
)
def test_nics_of_two_vendors_talk(mpi, first, second):
    assert warnings(run_between(mpi, first, second)) == []


@pytest.mark.slow
@verbose
def test_nics_with_only_roce_v1_talk(mpi):
    job = run_between(mpi, "v1", "v1")
    assert warnings(job) == []
    assert_connected(job, "h1", "h2", r"eth0 .*rxe0 port 1, GID \d+, RoCE v1")


@pytest.mark.slow
def test_the_engine_sends_the_datagrams_of_a_nic_that_refuses_queues(mpi):
    job = run_between(mpi, "stingy", "stingy")
    assert len(warnings(job)) == 1
    assert_says(job, "datagrams through the engine", "cannot make a queue pair")


@pytest.mark.slow
@verbose
def test_the_fastest_roce_port_is_chosen(mpi, hosts):
    """rxe0 has the lowest address, and plays the management port."""
    add_nics(hosts)
    job = start_on_stand_ins(mpi, ["test1=mlx5,test2=infiniband"] * 2, BRIEF).wait()
    assert_connected(job, "h1", "h2", "test-1 .*test1 port 1")
    assert "rxe0 port 1" not in job.output
    assert len(warnings(job)) == 1
    faster = "test2 port 1 is faster, at 400 Gb/s, but it is an InfiniBand"
    assert_says(job, f"uses test1 port 1.*{faster}")


@pytest.mark.slow
@verbose
# With no cache, every large message is registered anew with all NICs.
@pytest.mark.env(ROCEWAY_RAILS=ADDED_RAILS, ROCEWAY_REGISTRATION_CACHE=0)
@pytest.mark.limit(300)
def test_a_nic_that_dies_does_not_hold_up_the_other(mpi, hosts):
    add_nics(hosts)
    arguments = "--zero=registration_failures", "weather.until_told_to_stop"
    job = start_on_stand_ins(mpi, ["test1=dying"] * 2, *arguments)
    hosts.wait_for_cue("ready")
    wait_for_message(job, "has an RC queue pair .*test1 port 1")
    hosts.give_cue("strike")
    wait_for_message(job, FAILOVER)
    wait_for_traffic(hosts, "test2")
    stop_weather(job)
    assert not re.search("cannot register|no more RC queue pairs", job.output)
    assert_says(job, "test1 port 1 on h[12] has failed")


def check_gpu_direct(mpi, vendor, *arguments):
    """The stand-in NICs take the dma-bufs of the stand-in GPUs."""
    counters = "--nonzero=gpu_registrations", "--zero=failovers"
    job = start_on_stand_ins(with_gpu(mpi, vendor), ["mlx5", "mlx5"], *counters, *arguments)
    assert warnings(job.wait()) == []


@gpu_direct
@pytest.mark.limit(300)
@pytest.mark.parametrize("vendor", ["cuda", pytest.param("hip", marks=pytest.mark.slow)])
def test_a_nic_reads_gpu_memory_in_place(mpi, vendor):
    check_gpu_direct(mpi, vendor, "gpu_indirect", "gpu_direct")


@pytest.mark.slow
@gpu_direct
@pytest.mark.env(ROCEWAY_ENDPOINTS="ud")
@pytest.mark.limit(300)
def test_gpu_memory_is_not_read_in_place_over_ud(mpi):
    check_gpu_direct(mpi, "cuda", "--zero=sends_read", "gpu_indirect")


@pytest.mark.slow
@gpu_direct
@pytest.mark.limit(300)
def test_gpu_messages_go_on_when_the_nic_dies(mpi):
    start_on_stand_ins(with_gpu(mpi, "cuda"), ["dying", "mlx5"], "gpu_dying_nic").wait()
