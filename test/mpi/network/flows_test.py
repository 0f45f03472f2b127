"""Jobs over the two equal routes of contrib/lab/spines."""

import json

import pytest

from mpi import marks
from mpi.jobs import YIELD, assert_passes_in_silence, stop_weather
from support.hosts import LAB
from support.machine import wait_for
from support.mpi import messages
from support.network import both, bytes_sent, drop_arrivals, heal, nft, wait_for_traffic

pytestmark = [marks.roceway_only, pytest.mark.limit(120)]

# Notes which of the top eighth of the ports, from which further flows leave, carry large packets.
FLOW_PORTS = """
table inet flows {
  set ports { type inet_service; flags dynamic; }
  chain arrival {
    type filter hook prerouting priority -400;
    udp sport 25687-25814 meta length > 4000 add @ports { udp sport }
    meta l4proto udp ip saddr 10.82.0.1 udp sport != 24791-25814 drop
  }
}"""


def start_over_spines(mpi, *arguments):
    mpi.hosts.run(LAB / "spines", "true")
    options = "--mca", "oob_tcp_if_include", "e0", *YIELD
    return mpi.start_cases("1+1", *arguments, through=options, env={"ROCEWAY_RAILS": "self"})


def silence_spine(hosts, interface):
    for _, host in both(hosts):
        drop_arrivals(host, interface)


@pytest.mark.parametrize("endpoints", [None, "ud"], ids=["default", "ud"])
def test_flows_leave_a_spine_that_goes_silent(mpi, hosts, endpoints):
    """Whichever route the flows start on, one of the two silences hits them."""
    arguments = "--nonzero=flow_changes", "--zero=failovers", "weather.until_told_to_stop"
    job = start_over_spines(mpi.with_env(ROCEWAY_ENDPOINTS=endpoints), *arguments)
    hosts.wait_for_cue("ready")
    silence_spine(hosts, "up0")
    wait_for_traffic(hosts, "up1")
    for _, host in both(hosts):
        heal(host, "up0")
    silence_spine(hosts, "up1")
    wait_for_traffic(hosts, "up0")
    assert messages(stop_weather(job)) == []


def test_a_spine_may_be_silent_from_the_start(mpi, hosts):
    """Three times in four, the first ping or its pong takes the silent one."""
    silence_spine(hosts, "up0")
    assert_passes_in_silence(start_over_spines(mpi, "--zero=failovers", "weather.briefly"))


def test_large_messages_spread_over_several_flows(mpi, hosts):
    h2 = hosts.on("h2")
    nft(h2, FLOW_PORTS)
    counters = "--nonzero=bytes_striped", "--zero=dropped_icrc", "--zero=failovers"
    job = start_over_spines(mpi, *counters, "weather.until_told_to_stop")
    wait_for("the traffic", lambda: bytes_sent(hosts, "up0", "up1") >= 100_000_000)
    assert messages(stop_weather(job)) == []
    listing = json.loads(h2.run("nft", "-j", "list", "set", "inet", "flows", "ports").stdout)
    (ports,) = (entry["set"].get("elem", []) for entry in listing["nftables"] if "set" in entry)
    assert len(ports) >= 4
