"""NICs that a job cannot use, or cannot use in full."""

import pytest

from mpi.jobs import assert_says_once, stop_weather, wait_for_message
from nic.soft_roce import BRIEF, forbid_nics, start_on_stand_ins
from support.network import ip

pytestmark = pytest.mark.limit(120)

nic_required = pytest.mark.env(ROCEWAY_NIC="required")


def run_with_locked_memory(mpi, kib, *arguments):
    # Root may lock any amount, whatever the limit.
    limited = "prlimit", f"--memlock={kib * 1024}", "setpriv", "--bounding-set", "-ipc_lock"
    return mpi.start_cases("1+1", *arguments, through=limited).wait()


@pytest.mark.env(ROCEWAY_EAGER_LIMIT="32k")
def test_buffers_past_the_default_locked_memory_are_copied(mpi):
    cases = "pinning.buffer_past_the_limit_is_copied", "one_sided_pinning"
    job = run_with_locked_memory(mpi, 8192, *cases)
    assert_says_once(job, "copied", "is 8192 KiB", "limits.conf")


@pytest.mark.slow
def test_the_engine_takes_over_with_too_little_locked_memory(mpi):
    job = run_with_locked_memory(mpi, 64, "--zero=nic_bytes_sent", BRIEF)
    remedy = r"at least \d{4,} KiB", "limits.conf", "LimitMEMLOCK"
    assert_says_once(job, "engine takes over", "is 64 KiB", *remedy)


@pytest.fixture(params=["port", "gids", "permission"])
def cause(request, hosts):
    """Spoils the NIC, and gives the words that a message about it must have."""
    match request.param:
        case "port":
            ip(hosts, "link set eth0 down")
            return "port is down"
        case "gids":
            ip(hosts, "address flush dev eth0 scope global")
            return "no GID"
        case "permission":
            forbid_nics(hosts)
            return "uverbs0 cannot be opened: Permission denied"


@pytest.mark.slow
def test_an_unusable_nic_draws_a_warning(mpi, cause):
    job = mpi.start_cases("1+1", "--zero=nic_bytes_sent", BRIEF).wait()
    assert_says_once(job, "warning: h[12] .*engine takes over", "rxe0 port 1", cause)


@pytest.mark.slow
@nic_required
def test_an_unusable_nic_is_an_error_if_one_is_required(mpi, cause):
    job = mpi.start_cases("1", "self").wait("failure")
    assert_says_once(job, "h1 has no NIC that it can use", "rxe0 port 1", cause)


def start_without_roce(mpi, case):
    mpi.hosts.give_cue("strike")
    return start_on_stand_ins(mpi, ["dropping", "dropping"], case)


def assert_names_the_path(job, verdict):
    never_answered = r"rxe0 port 1, GID \d[^:]*: it has never answered"
    assert_says_once(job, r"\bh1\b", r"\bh2\b", never_answered, "4791", verdict)


@pytest.mark.slow
def test_the_engines_talk_where_roce_is_dropped(mpi):
    job = start_without_roce(mpi, "weather.until_told_to_stop")
    wait_for_message(job, "engines talk")
    assert_names_the_path(stop_weather(job), "warning")


@pytest.mark.slow
@nic_required
def test_dropped_roce_is_an_error_if_a_nic_is_required(mpi):
    job = start_without_roce(mpi, "doomed.first_contact").wait("failure")
    assert_names_the_path(job, "required")
