"""What Roceway leaves of the process that it is loaded into."""

import re
import signal
from pathlib import Path

import pytest

from mpi import marks
from mpi.jobs import assert_passes_in_silence

pytestmark = pytest.mark.quick


def check_startup(mpi, *arguments, **variables):
    program = mpi.build.folder / "test/mpi/startup"
    assert_passes_in_silence(mpi.start("1", program, *arguments, env=variables))


@pytest.mark.builds("plain", "debian-13", "ucx-*")
@pytest.mark.limit(30)
def test_ucx_takes_over_no_signal(mpi):
    mpi.cases("1+1", "signals")


@marks.roceway_only
@pytest.mark.builds("plain", "ucx-*")
@pytest.mark.limit(30)
@pytest.mark.parametrize("case", ["keeps-signals", "patches-nothing", "serves-memory-events"])
def test_starting_up(mpi, case):
    check_startup(mpi, case)


@marks.roceway_only
@pytest.mark.builds("plain", "ucx-*")
def test_ucx_handles_the_signals_that_it_is_asked_to(mpi, folder):
    check_startup(mpi, "gives-ucx", signal.SIGSEGV.value, UCX_HANDLE_ERRORS="bt")
    check_startup(mpi, "gives-ucx", signal.SIGHUP.value, UCX_DEBUG_SIGNO="HUP")
    (folder / "ucx.conf").write_text("UCX_DEBUG_SIGNO=USR2\n")
    check_startup(mpi, "gives-ucx", signal.SIGUSR2.value)


@pytest.mark.limit(30)
@pytest.mark.parametrize("placement", ["1+1", "2"], ids=["network", "shared_memory"])
def test_a_fault_in_the_keeper_runs_the_programs_handler(mpi, placement):
    mpi.cases(placement, "faults")


@pytest.mark.limit(30)
def test_a_rank_may_fork(mpi):
    mpi.cases("2+2", "fork")


@marks.yielding
@pytest.mark.limit(30)
def test_a_waiting_rank_yields_when_asked_to(mpi):
    mpi.cases("1+1", "yield")


@pytest.mark.limit(30)
def test_a_rank_may_be_alone(mpi):
    mpi.cases("1", "self", "collectives", "stress")


@pytest.mark.builds("plain", "ucx-*")
@pytest.mark.env(ROCEWAY_EAGER_LIMIT="32k")
def test_memory_may_be_mapped_anew_between_messages(mpi):
    mpi.cases("1+1", "--thread-multiple", "registration")


@pytest.fixture
def sanitized(mpi, hosts):
    """A program with ThreadSanitizer, and no suppressions or variables, as a user would run it."""
    if not mpi.is_open_mpi_4() and "libucm" in hosts.run("ldd", mpi.cases_program[0]).stdout:
        pytest.skip("this Open MPI loads UCX itself, whose hooks crash under ThreadSanitizer")
    # GCC 12's runtime cannot place its shadow memory under the widest address randomization.
    if not hosts.succeeds("setarch", "-R", "true"):
        pytest.skip("address randomization cannot be turned off")
    source = Path(__file__).with_name("sanitized.c")
    hosts.run("mpicc", "-g", "-pthread", "-fsanitize=thread", source, "-o", "sanitized")
    return "setarch", "-R", "./sanitized"


@pytest.mark.parametrize("placement", ["1+1", "2"], ids=["network", "shared_memory"])
def test_thread_sanitizer_finds_nothing_in_a_sound_program(mpi, sanitized, placement):
    assert "ThreadSanitizer" not in mpi.run(placement, *sanitized).output


def test_thread_sanitizer_finds_only_the_programs_own_race(mpi, sanitized):
    job = mpi.run("1+1", *sanitized, "race", status=None)
    summaries = re.findall("^SUMMARY.*", job.output, re.MULTILINE)
    assert any(re.match("SUMMARY: ThreadSanitizer: data race .* in add_one", s) for s in summaries)
    assert [summary for summary in summaries if "add_one" not in summary] == []
