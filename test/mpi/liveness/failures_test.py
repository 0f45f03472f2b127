"""Jobs that Roceway must end. The faults hit e0, and mpirun keeps to e1."""

import signal

import pytest

from mpi import marks
from mpi.jobs import OUTLIVING_SHELL, YIELD, assert_fails_promptly, assert_says_once
from support.mpi import assert_says, messages
from support.network import both, drop_arrivals, ip, reject_tcp_of_ranks

pytestmark = [marks.roceway_only, pytest.mark.hosts(rails=2), pytest.mark.limit(90)]


def silence(hosts):
    for _, host in both(hosts):
        drop_arrivals(host, "e0")


def link_down(hosts):
    ip(hosts.on("h2"), "link set e0 down")


def no_udp(hosts):
    for _, host in both(hosts):
        drop_arrivals(host, "e0", "meta l4proto udp")


def death(hosts):
    hosts.kill(signal.SIGKILL, hosts.wait_for_cue("ready1"))


# The words of which the message about a fault must have one.
CAUSES = {
    silence: "reach|no answer|link|cable|route",
    link_down: "reach|no answer|link|cable|route",
    no_udp: "UDP|firewall",
    death: "dead|died|exited|ended|killed|gone|crash",
}


def start_doomed_job(mpi, case, wrapper=()):
    through = "--mca", "oob_tcp_if_include", "e1", *YIELD, *wrapper
    return mpi.start_cases("1+1", f"doomed.{case}", through=through, env={"ROCEWAY_RAILS": "e0"})


def strike_when_ready(hosts, fault):
    hosts.wait_for_cue("ready0")
    hosts.wait_for_cue("ready1")
    fault(hosts)
    hosts.give_cue("go")


def assert_diagnoses(job, fault):
    assert_fails_promptly(job)
    assert_says_once(job, r"\bh1\b", r"\bh2\b", r"\be0\b", CAUSES[fault])


@marks.impatient
@pytest.mark.parametrize("fault", [silence, no_udp])
def test_a_path_that_is_broken_from_the_start_is_named(mpi, hosts, fault):
    fault(hosts)
    assert_diagnoses(start_doomed_job(mpi, "first_contact"), fault)


@pytest.mark.parametrize(
    ("fault", "case"),
    [
        pytest.param(
            link_down, "both_send", marks=[marks.impatient, marks.with_address, pytest.mark.quick]
        ),
        pytest.param(silence, "one_only_waits", marks=marks.impatient),
        pytest.param(no_udp, "both_send", marks=marks.impatient),
        pytest.param(silence, "one_only_polls", marks=pytest.mark.aside, id="default_timeout"),
    ],
)
def test_a_path_that_breaks_is_named(mpi, hosts, fault, case):
    job = start_doomed_job(mpi, case)
    strike_when_ready(hosts, fault)
    assert_diagnoses(job, fault)


@marks.impatient
@pytest.mark.parametrize("case", ["one_only_polls", "one_only_waits"])
def test_a_death_that_mpirun_misses_is_named(mpi, hosts, case):
    job = start_doomed_job(mpi, case, OUTLIVING_SHELL)
    strike_when_ready(hosts, death)
    assert_diagnoses(job, death)


@marks.impatient
def test_a_death_in_sight_of_mpirun_is_named(mpi, hosts):
    job = start_doomed_job(mpi, "one_only_waits")
    strike_when_ready(hosts, death)
    assert_fails_promptly(job)
    # Whichever of mpirun and Roceway is first says why.
    assert messages(job) or "signal 9 " in job.output


def test_a_death_behind_a_firewall_is_named(mpi, hosts):
    reject_tcp_of_ranks(hosts.on("h2"))
    job = start_doomed_job(mpi, "one_only_waits", OUTLIVING_SHELL)
    strike_when_ready(hosts, death)
    assert_diagnoses(job, death)
    assert_says(job, "has died")


@pytest.mark.hosts(rails=1)
@pytest.mark.limit(60)
def test_a_death_on_the_same_host_is_named(mpi, hosts):
    job = mpi.start_cases("2", "doomed.one_only_waits", through=(*YIELD, *OUTLIVING_SHELL))
    strike_when_ready(hosts, death)
    assert_fails_promptly(job)
    assert_says_once(job, "over shared memory", "has died")
