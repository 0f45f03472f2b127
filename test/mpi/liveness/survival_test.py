"""Jobs whose ranks are all alive, though something makes one look dead."""

import os

import pytest

from mpi import marks
from mpi.jobs import assert_says_once, run_with_a_stop
from support.mpi import messages
from support.network import LAUNCHER_ON_E0, add_equal_bridges, reject_tcp_of_ranks

PORT = 24791


def test_descriptors_may_run_out_while_a_rank_waits(mpi):
    mpi.cases("2", "shortage.of_descriptors_while_waiting_for_a_late_peer")


def test_descriptors_may_run_out_before_a_first_contact_on_one_host(mpi):
    mpi.cases("2", "--zero=sends_network", "shortage.of_descriptors_at_first_contact")


@pytest.mark.hosts(mtu=1500)
@marks.small_socket_buffer
def test_descriptors_may_run_out_before_a_first_contact_between_hosts(mpi):
    mpi.cases("1+1", "shortage.of_descriptors_at_first_contact")


@pytest.mark.hosts(mtu=1500)
@pytest.mark.env(**LAUNCHER_ON_E0)
def test_a_peer_is_not_sought_on_bridges_that_both_hosts_have(mpi, hosts):
    add_equal_bridges(hosts, 10)
    mpi.cases("1+1", "--light", "modes")


@marks.roceway_only
def test_a_rank_may_pause_behind_a_firewall_that_rejects_tcp(mpi, hosts):
    reject_tcp_of_ranks(hosts.on("h2"))
    assert messages(run_with_a_stop(mpi, 2)) == []


@marks.roceway_only
@marks.impatient
@pytest.mark.env(ROCEWAY_PORTS=PORT)
def test_a_stopped_rank_with_a_full_accept_queue_is_not_dead(mpi, hosts):
    def fill_accept_queue():
        """As the liveness probes of a crowd of other ranks do."""
        connect = "timeout", 0.5, "bash", "-c", f": <>/dev/tcp/h2/{PORT}"
        statuses = (hosts.run(*connect, status=None).status for _ in range(20))
        assert next(filter(None, statuses), 0) == 124, "no connection was left waiting"

    is_short = hosts.on("h2").succeeds("tee", "/proc/sys/net/core/somaxconn", stdin="2")
    if not is_short and os.geteuid() != 0:
        pytest.skip("only root may set net.core.somaxconn")
    assert is_short
    job = run_with_a_stop(mpi, 5, while_stopped=fill_accept_queue)
    assert_says_once(job, r"\bh2\b", "stopped")
