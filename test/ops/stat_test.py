"""Running jobs as `roceway stat` sees them, and the summary that a job gives of itself."""

import json
import os
import signal

import pytest

from ops.common import (
    AS_NOBODY,
    Traffic,
    assert_finds,
    file_of_rank,
    pick,
    program,
    wait_for_answer,
)
from support.machine import wait_for
from support.mpi import messages

pytestmark = pytest.mark.limit(120)


def wait_for_jobs(mpi, what, condition):
    """Returns the jobs of all hosts once they meet the condition. A job has an entry a host."""
    __tracebackhide__ = True
    # The test hosts share a kernel, as containers do.
    stat = mpi.build.roceway, "stat", "--containers", "--json", "--interval", "50ms"
    return wait_for_answer(what, lambda: json.loads(mpi.hosts.run(*stat).stdout)["jobs"], condition)


def ranks_of(jobs):
    return sorted((rank for job in jobs for rank in job["ranks"]), key=lambda rank: rank["rank"])


def live_view_until(text, hosts, roceway):
    """Runs `roceway stat` on a terminal, and presses q when it shows the text."""
    os.mkfifo(hosts.folder / "keys")
    terminal = 'exec script -qefc "$0 stat --interval 50ms" /dev/null <keys'
    view = hosts.start("sh", "-c", terminal, roceway)
    with (hosts.folder / "keys").open("w") as keys:
        wait_for("the view", lambda: text in view.stdout)
        keys.write("q")
    return view.wait().stdout


def test_the_waits_of_a_hanging_job_are_shown(mpi, hosts, build):
    def all_wait(jobs):
        return sum((rank.get("waiting_seconds") or 0) > 0 for rank in ranks_of(jobs)) == 4

    job = mpi.start("2+2", program(build, "job"), "hang")
    hosts.wait_for_cue("running")
    ranks = ranks_of(wait_for_jobs(mpi, "all ranks to wait", all_wait))
    waits = [wait for rank in ranks[:3] for wait in rank["waits"]]
    assert [pick(wait, "kind", "peer", "peer_host", "tag") for wait in waits] == [
        ["receive", 1, "h2", 42],
        ["send", 0, "h1", 7],
        ["probe", None, None, 9],
    ]

    hosts.kill(signal.SIGSTOP, ranks[3]["pid"])
    wait_for_jobs(mpi, "a rank to stop", lambda jobs: ranks_of(jobs)[3]["stopped"])
    assert_finds(
        hosts.on("h2").run(build.roceway, "stat", "--interval", "10ms").stdout,
        "^1 job on h2",
        ": job of .* on h2, 2 of 4 ranks",
        "rank 3 is stopped",
        r"rank 1 has waited \d+ s to send to rank 0 on h1, tag 7, MPI_COMM_WORLD, 200000 bytes",
        r"rank 3 has waited \d+ s to receive from rank \d on h[12], in MPI_Barrier, MPI_COMM_WORLD",
    )
    screen = live_view_until("to receive from rank 1 on h2, tag 42", hosts, build.roceway)
    leaves_the_alternate_screen = "\x1b[?1049l"
    assert leaves_the_alternate_screen in screen

    hosts.kill(signal.SIGKILL, *(rank["pid"] for rank in ranks))
    job.wait(status=None)
    wait_for_jobs(mpi, "the job to go", lambda jobs: jobs == [])
    assert hosts.run("find", "/dev/shm", "/run/netns/tmp", "-iname", "*roceway*").stdout == ""


def test_another_user_sees_nothing_of_a_job(mpi, hosts, nobodys_roceway):
    def both_hosts_send(jobs):
        rates = [pick(job["per_second"], "bytes_sent", "sends_network") for job in jobs]
        return len(jobs) == 2 and all(map(all, rates))

    traffic = Traffic(mpi, "1+1").wait_until_running()
    jobs = wait_for_jobs(mpi, "traffic", both_hosts_send)
    theirs = hosts.run(*nobodys_roceway, "stat", "--containers", "--json", "--interval", "10ms")
    assert pick(json.loads(theirs.stdout), "jobs", "refused") == [[], []]
    read = "head", "-c", 7, file_of_rank(hosts, ranks_of(jobs)[0]["pid"], "roceway-statistics")
    assert hosts.run(*read).stdout == "ROCEWAY"
    assert hosts.run(*AS_NOBODY, *read, status="failure").stdout == ""
    traffic.finish()


def test_the_summary_adds_up_the_counters_of_all_ranks(mpi, hosts, build):
    hosts.give_cue("stop")
    job = mpi.run("2+2", program(build, "job"), "traffic", env={"ROCEWAY_SUMMARY": "on"})
    assert "rounds were right" in job.output
    # Each rank reads one large message, and the lowest of equals is named.
    assert_finds(job.output, "^roceway: summary of 4 ranks", "^  sends_read +4 +1 +[0-3]$")


def test_ranks_that_differ_on_the_summary_do_not_wait_for_each_other(mpi, hosts, build):
    hosts.give_cue("stop")
    only_rank_0 = 'ROCEWAY_SUMMARY=$((1 - OMPI_COMM_WORLD_RANK)) exec "$0" traffic'
    job = mpi.run("1+1", "sh", "-c", only_rank_0, program(build, "job"))
    assert_finds(job.output, "^roceway: summary of 1 of 2 ranks")


@pytest.mark.hosts(hosts=3, no_offload=True)
@pytest.mark.limit(180)
def test_a_strangers_packets_are_dropped_and_counted(mpi, hosts, build):
    def all_four_drop_both_kinds(jobs):
        drops = [pick(job["counters"], "dropped_malformed", "dropped_stray") for job in jobs]
        return sum(map(all, drops)) == 4

    # h3 is in no job. The bridge forgets every address at once, and so shows it all packets.
    on_the_switch = "nsenter", "--target", 1, "--net"
    hosts.run(*on_the_switch, "ip", "link", "set", "b0", "type", "bridge", "ageing_time", 0)
    stranger = hosts.on("h3").start(program(build, "stranger"), "e0", "10.77.0.3", 3000)
    wait_for("the stranger", lambda: "listening" in stranger.stdout)
    jobs = [
        Traffic(mpi, "1+1", cwd="first", ROCEWAY_PORTS="24800-24899"),
        Traffic(mpi, "1+1", cwd="second", ROCEWAY_PORTS="25000-25099"),
    ]
    for job in jobs:
        job.wait_until_running()
    stranger.wait()
    wait_for_jobs(mpi, "the drops", all_four_drop_both_kinds)
    for job in jobs:
        assert messages(job.finish()) == []
