"""`roceway check` where packets vanish. These tests mostly wait for what does not come."""

import pytest

from ops.checker import findings_but_slowness
from ops.common import assert_finds, pick
from support.hosts import LAB
from support.network import ip

pytestmark = [pytest.mark.aside, pytest.mark.hosts(rails=2), pytest.mark.limit(120)]

H1_AND_H2 = "-np", "2", "-H", "h1,h2"
NO_ROCE = "fault roce 10.77.0.0/24 h1,h2: UDP probes pass, but RoCE does not from h1 to h2"


def filter_arrivals(host, rule, link="e0", hook="input"):
    chain = f"chain in {{ type filter hook {hook} priority 0; iif {link} {rule}; }}"
    host.run("nft", f"table inet fault {{ {chain}; }}")


@pytest.mark.hosts(hosts=3)
def test_a_firewall_for_udp_is_found(hosts, check):
    # As most firewalls do, it lets in the answers to what has gone out.
    filter_arrivals(hosts.on("h3"), "meta l4proto udp ct state new drop")
    check.assert_faults(
        "fault firewall 10.77.0.0/24 h3: "
        "A firewall drops UDP, though TCP passes, from h1 and h2 to h3"
    )


@pytest.mark.parametrize(
    ("host", "rule", "effect"),
    [
        ("h2", "tcp dport 24791-25814 reject with tcp reset", "stops TCP, though UDP passes,"),
        ("h2", "ct state new drop", "drops UDP and TCP, though the link itself works,"),
        ("h1", "meta l4proto udp ct direction reply drop", "drops the answers to UDP packets"),
    ],
    ids=["tcp", "everything", "answers"],
)
def test_other_firewalls_are_told_apart(hosts, check, host, rule, effect):
    filter_arrivals(hosts.on(host), rule)
    check.assert_faults(f"fault firewall 10.77.0.0/24 h1,h2: A firewall {effect} from h1 to h2")


def test_a_link_that_stops_during_the_check_is_found(hosts, check):
    # The quota runs out while the losses are counted.
    rule = "meta l4proto udp ct direction original quota over 500 kbytes drop"
    filter_arrivals(hosts.on("h2"), rule)
    check.assert_faults(
        "fault unreachable 10.77.0.0/24 h1,h2: "
        "Probes stopped getting through during the check from h1 to h2"
    )


def test_a_link_that_carries_nothing_is_found(hosts, check):
    ip(hosts.on("h2"), "link set e0 arp off")
    check.assert_faults(
        "fault unreachable 10.77.0.0/24 h1,h2: Nothing gets through between h1 and h2"
    )


def test_a_link_that_loses_packets_is_found(hosts, check):
    filter_arrivals(hosts.on("h2"), "meta l4proto udp numgen inc mod 100 == 0 drop")
    check.assert_faults(
        r"fault loss 10.77.0.0/24 h1,h2: Packets are lost from h1 to h2: \d+ of \d+, or [01]\.\d+%"
    )


@pytest.mark.hosts(no_offload=True)
def test_a_path_with_a_smaller_mtu_than_its_ends_is_found(hosts, check):
    for name in ("h1", "h2"):
        filter_arrivals(hosts.on(name), "meta length > 1500 drop")
    report = check.assert_faults(
        "fault mtu 10.77.0.0/24 h1,h2: Packets of more than 1500 bytes vanish, "
        "though the interfaces' MTU is 9000, between h1 and h2"
    )
    assert {path["roce"] for path in report["paths"]} == {True}


def test_a_path_that_drops_rdma_reads_is_found(hosts, check):
    # Byte 0 of the UDP payload is the opcode, and 12 that of a read request.
    filter_arrivals(hosts.on("h2"), "meta l4proto udp @th,64,8 12 drop")
    check.assert_faults(f"{NO_ROCE}: no acknowledgement came")


def test_a_path_that_drops_datagrams_or_sends_is_found(hosts, check):
    # The opcode 100 is that of a datagram, and 4 and 5 are those of a send of one packet.
    filter_arrivals(hosts.on("h2"), "meta l4proto udp @th,64,8 100 meta length > 2000 drop")
    check.assert_faults(f"{NO_ROCE}: no UD datagram of 4096 bytes arrived")
    filter_arrivals(hosts.on("h2"), "meta l4proto udp @th,64,8 { 4, 5 } meta length > 100 drop")
    check.assert_faults(f"{NO_ROCE}: no acknowledgement came for a send")


@pytest.mark.hosts(hosts=3)
def test_a_route_that_is_chosen_by_the_source_address_is_followed(hosts, check):
    # Only a table that is chosen by the source address knows the way through the router.
    router = hosts.on("h3")
    router.run("sysctl", "-qw", "net.ipv4.ip_forward=1")
    for n in (1, 2):
        ip(router, f"address add 10.8{n}.0.3/24 dev e0")
        ip(
            hosts.on(f"h{n}"),
            "address flush dev e0",
            f"address add 10.8{n}.0.{n}/24 dev e0",
            "route add default via 10.77.1.3",
            f"rule add from 10.8{n}.0.{n} table 7",
            f"route add default via 10.8{n}.0.3 table 7",
        )
    # A slow link would make the status 1.
    report = check.replace(placement=H1_AND_H2).report(status=None)
    assert sorted(pick(path, "from", "to", "rail", "roce") for path in report["paths"]) == [
        ["h1", "h2", "routed from e0", True],
        ["h2", "h1", "routed from e0", True],
    ]
    assert findings_but_slowness(report) == []


def test_an_uplink_that_drops_its_flows_is_named(hosts, check):
    hosts.run(LAB / "spines", "true")
    filter_arrivals(hosts.on("h2"), "ip daddr 10.82.0.2 drop", link="up1")
    (finding,) = check.replace(rails="self").report(status=1)["findings"]
    assert pick(finding, "kind", "hosts") == ["ecmp", ["h1", "h2"]]
    assert_finds(
        finding["text"],
        r"The flows that leave by up1 vanish from h1 to h2: \d+ of 64, such as from port",
    )


@pytest.mark.hosts(hosts=5)
def test_the_router_before_a_spine_that_drops_its_flows_is_named(hosts, check):
    # h1 reaches h2 through the leaf, which has two spines. The way back is through the good one.
    machines = [hosts.on(f"h{n}") for n in range(1, 6)]
    h1, h2, leaf, good_spine, bad_spine = machines
    settings = ["net.ipv4.ip_forward=1", "net.ipv4.fib_multipath_hash_policy=1"]
    for link in ("all", "e0"):
        settings += [f"net.ipv4.conf.{link}.{name}=0" for name in ("send_redirects", "rp_filter")]
    for machine in machines:
        machine.run("sysctl", "-qw", *settings)
    ip(h1, "address add 10.81.0.1/32 dev e0", "route add 10.82.0.2 via 10.77.0.3 src 10.81.0.1")
    ip(h2, "address add 10.82.0.2/32 dev e0", "route add 10.81.0.1 via 10.77.0.4 src 10.82.0.2")
    to_h1 = "route add 10.81.0.1 via 10.77.0.1"
    ip(leaf, "route add 10.82.0.2 nexthop via 10.77.0.4 nexthop via 10.77.0.5", to_h1)
    ip(good_spine, "route add 10.82.0.2 via 10.77.0.2", to_h1)
    filter_arrivals(bad_spine, "drop", hook="prerouting")

    check = check.replace(placement=H1_AND_H2, rails="10.80.0.0/14")
    (finding,) = check.report(status=1)["findings"]
    assert pick(finding, "kind", "hosts") == ["ecmp", ["h1", "h2"]]
    assert_finds(
        finding["text"],
        "Some flows vanish after the router 10.77.0.3 from h1 to h2: .* go on to 10.77.0.4 arrive",
    )
