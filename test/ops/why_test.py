"""Jobs that hang or only seem to, as `roceway why` and the jobs themselves see it."""

import json
import re
import signal

import pytest

from ops.common import AS_NOBODY, Traffic, assert_finds, file_of_rank, program, wait_for_answer
from slurm.cluster import start_slurm
from support.machine import wait_for
from support.mpi import Mpi, messages

pytestmark = pytest.mark.hosts(hosts=3)

under_both_launchers = pytest.mark.parametrize(
    "sick",
    [
        pytest.param("mpirun", marks=pytest.mark.limit(120)),
        pytest.param("srun", marks=[pytest.mark.matrix, pytest.mark.limit(180)]),
    ],
    indirect=True,
)

STUCK = 3  # The status of `roceway why` for a job that is stuck.


class SickJobs:
    """Jobs of sick_job.cc, which run side by side. Each has the name of its mode."""

    def __init__(self, hosts, build, launcher):
        self.hosts = hosts
        self.jobs = {}
        self._build = build
        self._launcher = launcher

    def start(self, *modes, nodes=3, ranks_per_node=1, **variables):
        if self._launcher == "mpirun":
            launch = Mpi(self.hosts, self._build).launcher("+".join([str(ranks_per_node)] * nodes))
        else:
            launch = [self._build.roceway, "run", "--no-host-check", "srun", "--mpi=pmix"]
            launch += [f"--nodes={nodes}", f"--ntasks-per-node={ranks_per_node}"]
            launch += ["--distribution=cyclic"]
        env = {"ROCEWAY_HANG_TIMEOUT": "2s", **variables}
        for mode in modes:
            (self.hosts.folder / mode).symlink_to(program(self._build, "sick_job"))
            self.jobs[mode] = self.hosts.start(*launch, f"./{mode}", mode, env=env, merged=True)

    def why(self, *arguments, on=None, status):
        __tracebackhide__ = True
        host = self.hosts.on(on) if on else self.hosts
        return host.run(self._build.roceway, "why", *arguments, status=status)

    def verdict(self, name):
        """What `roceway why --json` says of a job, or None if it does not find the job."""
        answer = self.why("--json", name, status=None).stdout
        return next(iter(json.loads(answer)["jobs"]), None) if answer else None

    def wait_until_running(self, mode):
        return self._wait_until(mode, "running", lambda job: job["outcome"] == "not_stuck")

    def wait_until_quiet(self, mode, seconds):
        return self._wait_until(mode, "quiet", lambda job: job["quiet_seconds"] > seconds)

    def assert_not_stuck(self, mode, *patterns):
        assert_finds(self.why(mode, on="h2", status=0).stdout, "^Not stuck", *patterns)

    def assert_deadlock(self, mode, kind, first_line, *patterns):
        """The job must say it by itself, and so must a host that is asked. Kills the job."""
        job = self.jobs[mode]
        wait_for(f"the verdict of {mode}", lambda: re.search("(?m)^roceway: Deadlock", job.output))
        assert_finds(job.output, f"^roceway: Deadlock: {first_line}")
        answer = self.why(mode, on="h3", status=STUCK).stdout
        assert_finds(answer, f"^Deadlock: {first_line}", *patterns)
        verdict = self.verdict(mode)
        assert verdict["outcome"] == "deadlock"
        assert verdict["causes"][0]["kind"] == kind
        assert verdict["stuck"] == [0, 1, 2]
        assert [rank["host"] for rank in verdict["ranks"]] == ["h1", "h2", "h3"]
        assert len(re.findall("(?m)^roceway: Deadlock", job.output)) == 1
        self.hosts.kill(signal.SIGKILL, *(rank["pid"] for rank in verdict["ranks"]))

    def assert_all_fail(self):
        for job in self.jobs.values():
            job.wait(status="failure")

    def assert_all_end_in_silence(self):
        self.hosts.give_cue("stop")
        for job in self.jobs.values():
            assert "roceway" not in job.wait().output

    def _wait_until(self, mode, state, condition):
        return wait_for_answer(f"{mode} to be {state}", lambda: self.verdict(mode), condition)


@pytest.fixture
def sick(request, hosts, build):
    launcher = getattr(request, "param", "mpirun")
    return SickJobs(start_slurm(hosts) if launcher == "srun" else hosts, build, launcher)


@under_both_launchers
def test_deadlocks_are_explained(sick):
    sick.start("tag", "source", "coll", "final", "lock", "fence", "unsafe")
    sick.assert_deadlock(
        "source", "near_miss", "rank 0 waits in a probe for rank 1 .* is from rank 2"
    )
    sick.assert_deadlock(
        "coll",
        "different_collectives",
        ".* rank 0 is in MPI_Allreduce .* ranks 1-2 are in MPI_Barrier",
    )
    sick.assert_deadlock(
        "final",
        "finalized",
        "ranks 1-2 are in MPI_Finalize, while rank 0 waits to receive from any",
    )
    sick.assert_deadlock(
        "lock",
        "lock",
        "ranks 0-2 wait for an exclusive lock .* held by the next rank",
        "0 -> 1 -> 2 -> 0",
    )
    sick.assert_deadlock(
        "fence",
        "different_collectives",
        ".* rank 2 is in MPI_Barrier .* ranks 0-1 are in MPI_Win_fence",
    )
    sick.assert_deadlock(
        "unsafe",
        "cycle",
        "3 ranks wait for each other in a cycle, 0 -> 1 -> 2 -> 0; each sends",
        "^  ranks 0-2 wait to send to the next rank .* 1000000 bytes",
    )
    # A job speaks only once, though its timeout passes again.
    sick.wait_until_quiet("tag", seconds=6)
    sick.assert_deadlock(
        "tag",
        "near_miss",
        r"ranks 0-2 wait to receive from the previous rank \(tag 6, MPI_COMM_WORLD\), "
        "but .* has tag 5",
    )
    sick.assert_all_fail()


@under_both_launchers
def test_deadlocks_in_calls_that_the_worker_does_not_see_are_explained(sick):
    sick.start("waitall", "thread-waits", "dup")
    cycle = "ranks wait for each other in a cycle"
    for mode in ("waitall", "thread-waits"):
        sick.assert_deadlock(mode, "cycle", f"3 {cycle}, 0 -> 2 -> 1 -> 0")
    absent = "rank 2 has not arrived in MPI_Iallreduce on MPI_COMM_WORLD, where ranks 0-1 wait"
    sick.assert_deadlock("dup", "cycle", f". {cycle}", absent)
    sick.assert_all_fail()


@under_both_launchers
def test_healthy_jobs_are_not_stuck(sick):
    sick.start("sleep", "test", "thread", "imbalance")
    for mode in ("sleep", "test", "thread"):
        sick.wait_until_quiet(mode, seconds=5)
    sick.assert_not_stuck(
        "sleep",
        r"^Not stuck: rank 2 \(process \d+ on h3\) is outside MPI",
        r"rank 2 has not arrived in MPI_Barrier on communicator \d+, where ranks 0-1 wait",
    )
    sick.assert_not_stuck("test", "polls? without blocking, to receive from")
    sick.assert_not_stuck("thread", "rank 2 waits .* while another thread may go on")
    sick.assert_not_stuck("imbalance")
    sick.assert_all_end_in_silence()


@under_both_launchers
def test_a_cycle_of_open_receives_is_no_deadlock_by_itself(sick):
    explanations = {
        "status": "rank 2 polls without blocking",
        "thread-status": "rank 2 polls without blocking",
        "other": "waits? in MPI, but for no message",
        "thread-other": "waits? in MPI, but for no message",
        "thread-nap": "rank 2 waits .* while another thread may go on",
    }
    # A job that took itself to be deadlocked would end.
    sick.start(*explanations, ROCEWAY_HANG_ABORT="yes")
    for mode in explanations:
        sick.wait_until_quiet(mode, seconds=4)
    for mode, explanation in explanations.items():
        sick.assert_not_stuck(mode, explanation)
    sick.assert_all_end_in_silence()


@pytest.mark.hosts(hosts=4)
@pytest.mark.limit(120)
def test_a_rank_that_relays_a_collective_makes_no_deadlock(sick):
    sick.start("relay", nodes=4)
    ranks = sick.wait_until_quiet("relay", seconds=4)["ranks"]
    assert [[wait["peer"] for wait in rank["waits"]] for rank in ranks[2:]] == [[3, 0], [2]]
    sick.assert_not_stuck("relay", "^Not stuck: rank 0 .* is outside MPI")
    sick.assert_all_end_in_silence()


# On a crowded machine a first contact can outlast the inquiry, and a live rank then seems stopped.
@pytest.mark.usefixtures("alone")
@under_both_launchers
def test_a_stopped_rank_is_named(sick):
    sick.start("imbalance", ranks_per_node=2)
    hosts, job = sick.hosts, sick.jobs["imbalance"]
    pids = [rank["pid"] for rank in sick.wait_until_running("imbalance")["ranks"]]

    # Rank 0 is the first to be asked on h1, and the first to ask when the job is quiet.
    hosts.kill(signal.SIGSTOP, pids[0])
    cause = rf"Stuck: rank 0 \(process {pids[0]} on h1\) does not answer"
    assert_finds(sick.why("imbalance", status=STUCK).stdout, f"^{cause}")
    wait_for("the job's own verdict", lambda: re.search(f"(?m)^roceway: {cause}", job.output))
    # At first the other ranks may still have been ending their step. Now the job is quiet.
    answer = sick.why("imbalance", status=STUCK).stdout
    assert_finds(answer, f"^{cause}", "^  ranks 1-5 wait in MPI_Allreduce on MPI_COMM_WORLD")

    # Rank 3 is the only other one on h1.
    hosts.kill(signal.SIGSTOP, pids[3])
    state = "cat", f"/proc/{pids[3]}/status"
    wait_for("rank 3 to stop", lambda: "State:\tT" in hosts.run(*state).stdout)
    complaint = sick.why(status="failure").stderr
    assert f"on h1 is stopped, such as rank 0 (process {pids[0]})" in complaint

    hosts.kill(signal.SIGCONT, pids[0], pids[3])
    hosts.give_cue("stop")
    job.wait(status=0)


@pytest.mark.aside
def test_hang_abort_ends_a_deadlocked_job(sick):
    sick.start("tag", ROCEWAY_HANG_ABORT="yes")
    output = sick.jobs["tag"].wait(status="failure").output
    assert_finds(output, "^roceway: Deadlock: .* has tag 5", "the setting hang_abort ends it")


@pytest.mark.hosts(loss=10)
@pytest.mark.limit(120)
def test_questions_do_not_disturb_the_traffic_whose_channels_they_share(mpi, hosts, build):
    traffic = Traffic(mpi, "2+2+1").wait_until_running()
    askers = [hosts.on(name).start(build.roceway, "why") for name in ("h1", "h1", "h2", "h3")]
    for asker in askers:
        assert_finds(asker.wait().stdout, "^Not stuck")
    # This question meets the job's end.
    hosts.start(build.roceway, "why")
    assert messages(traffic.finish()) == []


@pytest.mark.limit(120)
def test_a_job_is_chosen_by_its_name_and_answers_on_no_port_of_its_own(sick, hosts):
    assert "no job that this user may see runs on h1" in sick.why(status="failure").stderr
    # With another BTL, Open MPI itself would listen on a port.
    sick.start("imbalance", OMPI_MCA_btl="self")
    name = sick.wait_until_running("imbalance")["job"]
    complaint = sick.why("other", status="failure").stderr
    assert_finds(complaint, r'no job on h1 is called "other"; it has \S+ \(imbalance\)')
    assert sick.verdict(name)["program"] == "imbalance"

    sockets = hosts.run("ss", "-Hlntup").stdout.splitlines()
    ports = {line.split()[4].rpartition(":")[2] for line in sockets if "imbalance" in line}
    assert len(ports) == 1
    sick.assert_all_end_in_silence()


@pytest.mark.limit(120)
def test_another_user_gets_no_answer(sick, hosts, nobodys_roceway):
    sick.start("imbalance", OMPI_MCA_btl="self")
    pid = sick.wait_until_running("imbalance")["ranks"][0]["pid"]
    theirs = hosts.run(*nobodys_roceway, "why", status="failure")
    assert "no job that this user may see" in theirs.stderr
    read = "head", "-c", 1, file_of_rank(hosts, pid, "roceway-questions")
    assert hosts.succeeds(*read)
    assert not hosts.succeeds(*AS_NOBODY, *read)
    sick.assert_all_end_in_silence()
