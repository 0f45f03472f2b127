"""A host's rails are found whatever else its interfaces and addresses do."""

import pytest

from support.network import ip

pytestmark = [pytest.mark.builds("plain", "address"), pytest.mark.hosts(rails=2)]


def addresses_in_use(hosts, build):
    rails = build.info(hosts)["rails"]
    return {rail["interface"]: rail["addresses"][0]["address"] for rail in rails if rail["used"]}


def test_an_address_whose_label_is_no_alias_of_its_link_is_a_rail(hosts, build):
    ip(hosts, "address flush dev e1", "address add 10.77.1.1/24 dev e1 label e1x")
    assert addresses_in_use(hosts, build)["e1"].startswith("10.77.1.1")


def test_rails_are_found_while_addresses_come_and_go(hosts, build):
    # The kernel marks a dump as interrupted only if the dump takes several reads.
    fill = [f"address add 10.9.{n // 250}.{n % 250 + 1}/32 dev crowded" for n in range(2000)]
    ip(hosts, "link add crowded type veth", *fill)
    change = "address add 10.8.0.1/32 dev crowded\naddress del 10.8.0.1/32 dev crowded"
    churn = hosts.start("sh", "-c", 'yes "$0" | ip -batch -', change)
    for _ in range(10):
        assert {"e0", "e1"} <= addresses_in_use(hosts, build).keys()
    assert churn.status is None
