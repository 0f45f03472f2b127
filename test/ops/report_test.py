"""The reports that jobs leave, what `roceway report` finds in them, and `roceway compare`."""

import dataclasses
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from ops.common import assert_finds, pick, program
from slurm.cluster import start_slurm
from support.builds import Build
from support.hosts import LAB, Hosts
from support.machine import Process, wait_for
from support.mpi import assert_says, messages

pytestmark = [pytest.mark.hosts(hosts=3), pytest.mark.limit(120)]


@dataclasses.dataclass(frozen=True)
class Report:
    """The file that a job has left, and what `roceway report` makes of it."""

    job: Process
    size: int
    content: dict = dataclasses.field(repr=False)
    analysis: dict = dataclasses.field(repr=False)
    text: str

    @property
    def ranks(self):
        return self.content["ranks"]

    @property
    def states(self):
        return [rank["state"] for rank in self.ranks]

    @property
    def findings(self):
        """The kind and the ranks of each."""
        return [(finding["kind"], finding["ranks"]) for finding in self.analysis["findings"]]

    def longest_wait_for(self, late):
        peers = (peer for rank in self.ranks for peer in rank["peers"])
        return max(peer["waited"] for peer in peers if peer["rank"] == late)


@dataclasses.dataclass(frozen=True)
class SlowJobs:
    """Runs the modes of slow_job.cc, one job at a time, with a rank on each of three hosts."""

    hosts: Hosts
    build: Build
    launcher: str = "mpirun"

    @property
    def folder(self) -> Path:
        return self.hosts.folder / "reports"

    def start(self, mode, slots="h1,h2,h3", **variables):
        if self.launcher == "srun":
            launch = "srun", "--mpi=pmix", "--nodes=3", "--kill-on-bad-exit"
        else:
            launch = "--no-host-check", "mpirun", "-np", 3, "-H", slots
        shutil.rmtree(self.folder, ignore_errors=True)
        command = self.build.roceway, "run", *launch, program(self.build, "slow_job"), mode
        env = {"ROCEWAY_REPORT": "reports", **variables}
        return self.hosts.start(*command, env=env, merged=True)

    def report_of(self, job):
        (file,) = self.folder.iterdir()
        assert file.suffix == ".json"
        report = self.build.roceway, "report", file
        analysis = json.loads(self.hosts.run(*report, "--json").stdout)
        text = self.hosts.run(*report, "--html", "page.html").stdout
        return Report(job, file.stat().st_size, json.loads(file.read_text()), analysis, text)

    def run(self, mode, status=0, **options):
        return self.report_of(self.start(mode, **options).wait(status))


@pytest.fixture
def jobs(hosts, build):
    return SlowJobs(hosts, build)


def test_a_balanced_job_has_no_problem(jobs):
    report = jobs.run("balance")
    (finding,) = report.analysis["findings"]
    assert pick(finding, "kind", "problem") == ["network_not_the_limit", False]
    assert_finds(report.text, "^No problem was found")
    assert report.content["version"] == 1
    assert report.states == ["finalized"] * 3
    assert sorted(rank["host"] for rank in report.ranks) == ["h1", "h2", "h3"]
    assert report.size < 12000, "the padding is still there"
    assert messages(report.job) == []


def test_a_late_rank_is_named(jobs):
    report = jobs.run("imbalance", ROCEWAY_SUMMARY="on")
    assert report.findings == [("late_ranks", [2]), ("network_not_the_limit", [])]
    assert_finds(report.text, r"^Rank 2 on h3 kept the others waiting for [789]\d% of the run")
    assert_finds(
        report.job.output,
        r"[4-6]\d% of the time was spent waiting in MPI, "
        r"from .*% at rank 2 to [789]\d% at rank [01]",
    )
    # In MPI_Allreduce one of the two may wait for the other, which waits for rank 2.
    assert report.longest_wait_for(2) > 1


def test_a_stream_is_bound_by_bandwidth(jobs):
    report = jobs.run("stream")
    assert report.findings[0] == ("bandwidth", [])
    assert len(report.ranks) == 3
    size = 4 << 20
    for rank in report.ranks:
        assert rank["sizes"] == [{"from": size, "messages": rank["messages"]}]
        assert rank["bytes"] == rank["messages"] * size
        receivers = [peer["rank"] for peer in rank["peers"] if peer["messages"] > 0]
        assert receivers == [(rank["rank"] + 1) % 3]
        assert sum(rail["bytes"] for rail in rank["rails"]) >= rank["bytes"]


def test_a_rank_that_is_late_for_mpi_finalize_is_named(jobs):
    assert jobs.run("finalize").findings[0] == ("late_ranks", [2])


def test_a_rank_that_threads_wait_for_is_named(jobs):
    report = jobs.run("threads")
    assert report.findings[0] == ("late_ranks", [2])
    assert report.longest_wait_for(2) > 1


def test_a_rank_that_is_late_for_fences_is_named(jobs):
    report = jobs.run("fences")
    assert report.findings[0] == ("late_ranks", [2])
    assert report.longest_wait_for(2) > 1
    assert report.ranks[0]["sizes"][-1] == {"from": 64, "messages": 4}
    assert report.ranks[0]["last_operations"][0] == {"kind": "put", "peer": 1, "bytes": 100}


def test_one_sided_calls_within_a_host_are_recorded(jobs):
    rank = jobs.run("neighbour", slots="h1:3").ranks[0]
    assert [size["messages"] for size in rank["sizes"] if size["from"] == 4] == [30]
    kinds = [operation["kind"] for operation in rank["last_operations"]]
    assert kinds[:3] == ["accumulate", "get", "put"]


def test_a_job_of_small_messages_is_found_to_wait(jobs):
    report = jobs.run("chatter")
    # Whether these waits are short depends on how many cores there are.
    assert report.findings[0][0] in ("latency", "waiting")
    assert report.analysis["waiting_share"] > 0.4


def test_a_programs_own_signal_handlers_still_work(jobs):
    for mode in ("handlers", "chained"):
        assert jobs.run(mode, status=0).states == ["finalized"] * 3


@pytest.mark.hosts(hosts=2)
@pytest.mark.limit(60)
def test_waits_that_spin_are_timed_from_a_sample(jobs, mpi, build):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("two ranks need two cores")
    # With a core for each rank, a wait spins and only a sample of the short ones is timed.
    mpi = mpi.with_env(ROCEWAY_REPORT="reports", OMPI_MCA_mpi_yield_when_idle=0)
    pinned = "1+1", LAB / "pin", program(build, "slow_job")

    report = jobs.report_of(mpi.run(*pinned, "imbalance"))
    assert report.findings[0] == ("late_ranks", [1])
    early = report.ranks[0]
    assert early["peers"][0]["rank"] == 1
    assert early["peers"][0]["waited"] > 1
    assert early["waited"]["total"] <= early["seconds"]

    shutil.rmtree(jobs.folder)
    report = jobs.report_of(mpi.run(*pinned, "chatter"))
    assert len(report.ranks) == 2
    for rank in report.ranks:
        assert 0.25 < rank["waited"]["total"] / rank["seconds"] < 1.05


def failure_of_rank_1(jobs, mode, kind):
    report = jobs.run(mode, status="failure")
    assert report.findings[0] == (kind, [1])
    first, failed, last = report.ranks
    marked = [operation for operation in failed["last_operations"] if operation.get("tag") == 77]
    assert [pick(operation, "kind", "peer", "bytes") for operation in marked] == [["send", 2, 4]]
    # The others were killed with no notice.
    for other in (first, last):
        assert other["last_operations"][0]["collective"] == "MPI_Barrier"
        assert other["waited"]["current"] > 0
    return report


def test_a_rank_that_aborts_or_exits_is_named(jobs):
    failure_of_rank_1(jobs, "abort", "aborted")
    failure_of_rank_1(jobs, "trunc", "aborted")
    text = failure_of_rank_1(jobs, "exit", "exited").text
    assert "exited with status 4 and without MPI_Finalize" in text


def test_a_rank_that_crashes_is_named(jobs):
    report = failure_of_rank_1(jobs, "segv", "crashed")
    assert_finds(report.text, "^Rank 1 on h2 crashed with SIGSEGV")
    assert "operation of rank 1 was: send to rank 2, tag 77, 4 B" in report.text
    assert "Segmentation fault" in report.job.output

    assert jobs.run("caught", status="failure").findings[0] == ("crashed", [1])
    assert jobs.run("badbuf", status="failure").findings[0][0] in ("crashed", "failed")


def test_a_rank_that_is_killed_is_named(jobs):
    findings = jobs.run("kill", status="failure").findings
    assert [kind for kind, ranks in findings if 1 in ranks] in (["unfinished"], ["missing"])


def test_a_job_that_meets_its_time_limit_tells_where_it_stalled(jobs):
    hosts, roceway = jobs.hosts, jobs.build.roceway

    def has_stalled():
        answer = hosts.run(roceway, "report", "reports", "--json", status=None).stdout
        return answer and "stalled" in (entry["kind"] for entry in json.loads(answer)["findings"])

    job = jobs.start("tag", OMPI_MCA_odls_base_sigkill_timeout=1)
    wait_for("the report of the running job", has_stalled)
    stat = roceway, "stat", "--containers"
    shown = json.loads(hosts.run(*stat, "--json", "--interval", "300ms").stdout)
    shares = [rank["waiting_share"] for entry in shown["jobs"] for rank in entry["ranks"]]
    assert len(shares) == 3
    assert min(shares) > 0.5
    assert_finds(
        hosts.run(*stat, "--prometheus").stdout,
        r"^roceway_waiting_seconds_total\{.*\} [1-9]",
        r"^roceway_waiting_ratio\{.*\} (0\.[5-9]|1\.0)",
    )

    if jobs.launcher == "srun":
        hosts.run("scancel", "--user", "root")
    else:
        job.send_signal(signal.SIGTERM)
    report = jobs.report_of(job.wait(status=None))
    kinds = [kind for kind, _ in report.findings]
    assert kinds[0] == "signalled"
    assert "stalled" in kinds
    assert report.ranks[0]["open_operations"] == [
        {"kind": "receive", "peer": 2, "bytes": 4, "communicator": 0, "tag": 6}
    ]
    assert "got SIGTERM before MPI_Finalize" in report.text
    assert "open: receive from rank 0, tag 6, 4 B" in report.text
    assert " send to rank 1, tag 5, 4 B" in report.text


@pytest.fixture
def srun_jobs(hosts, build):
    return SlowJobs(start_slurm(hosts), build, "srun")


@pytest.mark.matrix
@pytest.mark.limit(240)
def test_jobs_under_srun_leave_the_same_reports(srun_jobs):
    assert srun_jobs.run("hello").states == ["finalized"] * 3
    # Slurm takes seconds to start, so these share one.
    test_a_balanced_job_has_no_problem(srun_jobs)
    test_a_late_rank_is_named(srun_jobs)
    test_a_stream_is_bound_by_bandwidth(srun_jobs)
    test_a_rank_that_aborts_or_exits_is_named(srun_jobs)
    test_a_rank_that_crashes_is_named(srun_jobs)
    test_a_rank_that_is_killed_is_named(srun_jobs)
    test_a_job_that_meets_its_time_limit_tells_where_it_stalled(srun_jobs)


@pytest.mark.parametrize(
    ("mount_options", "path", "warning"),
    [
        ("size=16k", "disk", "No space left on device; the job runs on"),
        ("ro", "disk/below", "cannot make the folder .*Read-only"),
    ],
    ids=["full", "read-only"],
)
def test_a_folder_that_takes_no_report_costs_one_warning(jobs, hosts, mount_options, path, warning):
    (hosts.folder / "disk").mkdir()
    hosts.run("mount", "-t", "tmpfs", "-o", mount_options, "none", "disk")
    job = jobs.start("hello", ROCEWAY_REPORT=path).wait(status=0)
    assert len(messages(job)) == 1
    assert_says(job, "warning", warning)
    assert hosts.run("ls", "-A", "disk").stdout == ""


def test_a_folder_that_only_rank_0_has_costs_one_warning(mpi, hosts, build):
    (hosts.folder / "own").mkdir()
    hide_from_others = """[ "$PMIX_RANK" = 0 ] && exec "$0" hello
        exec unshare --mount sh -c 'mount -t tmpfs none own && exec "$0" hello' "$0" """
    command = "sh", "-c", hide_from_others, program(build, "slow_job")
    job = mpi.run("1+1+1", *command, env={"ROCEWAY_REPORT": "own"})
    assert len(messages(job)) == 1
    assert_says(job, "a folder that all hosts share")
    findings = json.loads(hosts.run(build.roceway, "report", "own", "--json").stdout)["findings"]
    assert pick(findings[0], "kind", "ranks") == ["missing", [1, 2]]


def two_slow_ranks(build, mode):
    return "mpirun", "-np", 2, "-H", "h1,h2", program(build, "slow_job"), mode


@pytest.mark.aside
@pytest.mark.hosts(hosts=2)
def test_compare_runs_both_sides_in_turn_even_where_roceway_is_the_default(hosts, build):
    by_default = "sh", "-c", 'eval "$("$0" env)" && exec "$0" "$@"', build.roceway
    compare = "compare", "--runs", 2, "--show-output", "--json", *two_slow_ranks(build, "pml")
    process = hosts.run(*by_default, *compare, stdin="input\n", env={"SLOW_ON": "stock"})
    assert process.stderr.startswith("roceway: the program will run 4 times")
    runs = [line for line in process.stderr.splitlines() if line.endswith(" input")]
    assert runs == ["roceway input", "stock input", "stock input", "roceway input"]
    result = json.loads(process.stdout)
    assert len(result["roceway"]["seconds"]) == 2
    assert result["stock"]["fastest"] > 2
    assert result["ratio"] == result["roceway"]["median"] / result["stock"]["median"]


@pytest.mark.hosts(hosts=2)
def test_compare_stops_at_a_job_that_aborts(hosts, build):
    compare = build.roceway, "compare", "--no-host-check", *two_slow_ranks(build, "abort")
    process = hosts.run(*compare, status=3)
    assert process.stdout == ""
    assert "run 1 of 10, on Roceway, failed with status 3" in process.stderr
