"""roceway info, check and stat on hosts that have a NIC."""

import json
import re

import pytest

from mpi.jobs import by_rank, stop_weather
from nic.soft_roce import add_interface, add_nic, forbid_nics, packets_received, stand_in
from support.machine import wait_for
from support.network import ip

pytestmark = pytest.mark.limit(300)


def check_cache_in_info(hosts, build, monitor, text):
    devices = build.info(hosts)["devices"]
    assert [device["registration_cache"]["monitor"] for device in devices] == [monitor]
    assert re.search(f"^    cache +{text}", hosts.run(build.roceway, "info").stdout, re.MULTILINE)


def add_a_nic_for_both(hosts):
    add_interface(hosts, "test-1", "10.80.0.1", "10.80.0.2")
    add_nic(hosts, "test1", "test-1")


def roceway_check(mpi, *variables, status=0):
    """The hosts share their interfaces, so each is told to use one address of the added NIC."""
    own_address = by_rank(
        {rank: ["env", f"ROCEWAY_RAILS=10.80.0.{rank + 1}/32", *variables] for rank in (0, 1)}
    )
    job = mpi.start_bare(*own_address, mpi.build.roceway, "check", "--json", "--min-bandwidth", 0)
    return json.loads(job.wait(status).stdout)


def findings(report):
    return ["{severity} {kind}: {text}".format(**finding) for finding in report["findings"]]


def test_info_and_check_tell_a_healthy_nic_from_an_unusable_one(mpi, hosts, build):
    check_cache_in_info(hosts, build, "userfaultfd", ".*userfaultfd watches")
    without_cache = hosts.with_env(ROCEWAY_REGISTRATION_CACHE=0)
    check_cache_in_info(without_cache, build, "none", "none, .*ROCEWAY_REGISTRATION_CACHE")

    add_a_nic_for_both(hosts)
    report = roceway_check(mpi)
    assert report["findings"] == []
    assert [(path["provider"], path["roce"]) for path in report["paths"]] == [("verbs", True)] * 2
    assert packets_received(hosts, "test1") >= 500

    add_interface(hosts, "test-2", "10.80.0.3")
    assert build.info(hosts)["limits"]["arp_ignore"]["hurts"] is True
    hosts.run("sysctl", "-qw", "net.ipv4.conf.test-1.arp_ignore=1")
    assert build.info(hosts)["limits"]["arp_ignore"]["hurts"] is False
    ip(hosts, "link delete test-2")

    forbid_nics(hosts)
    about_the_nic = [finding for finding in findings(roceway_check(mpi)) if "test1" in finding]
    warning = "warning nic: The engine stands in for a NIC on h1 and h2. test1 port 1: "
    assert re.match(f"{warning}.*Permission denied", "\n".join(about_the_nic), re.DOTALL)


@pytest.mark.slow
def test_check_finds_that_only_roce_is_dropped(mpi, hosts, build):
    add_a_nic_for_both(hosts)
    hosts.give_cue("strike")
    report = roceway_check(mpi, *stand_in(build, "dropping"), status=1)
    fault = "fault roce: UDP probes pass, but RoCE does not between h1 and h2"
    assert findings(report)[0].startswith(fault)


@pytest.mark.slow
def test_info_and_stat_show_the_nic(mpi, hosts, build):
    def stat_shows_the_nic():
        stat = json.loads(hosts.run(build.roceway, "stat", "--json", "--interval", "100ms").stdout)
        return any(
            rail["provider"] == "verbs" and rail["state"] == "up" and rail["bytes"] > 0
            for job in stat["jobs"]
            for rail in job["rails"]
        )

    assert any(rail["used"] and rail["provider"] == "verbs" for rail in build.info(hosts)["rails"])
    job = mpi.start_cases(
        "1+1", "weather.until_told_to_stop", env={"ROCEWAY_RAILS": "10.77.0.0/24"}
    )
    hosts.wait_for_cue("ready")
    wait_for("roceway stat to show the NIC", stat_shows_the_nic)
    stop_weather(job)
