"""Changes and watches the network of test hosts."""

import re

from support.machine import wait_for

# The variables that keep mpirun's own traffic on the first rail, for Open MPI 4 and 5.
LAUNCHER_ON_E0 = {"OMPI_MCA_oob_tcp_if_include": "e0", "PRTE_MCA_prte_if_include": "e0"}


def both(hosts):
    """The numbers of h1 and h2, each with its host."""
    return [(1, hosts), (2, hosts.on("h2"))]


def ip(host, *commands):
    host.run("ip", "-batch", "-", stdin="".join(f"{command}\n" for command in commands))


def nft(host, rules):
    host.run("nft", "-f", "-", stdin=f"{rules}\n")


def enable_forwarding(host):
    host.run("tee", "/proc/sys/net/ipv4/ip_forward", stdin="1")


def drop_arrivals(host, interface, match=""):
    """The link keeps its carrier. `match` is an expression of nftables that narrows the loss."""
    chain = f"type filter hook prerouting priority -400; iifname {interface} {match} drop;"
    nft(host, f"table inet drop_{interface} {{ chain arrival {{ {chain} }}; }}")


def heal(host, interface):
    nft(host, f"delete table inet drop_{interface}")


def reject_tcp_of_ranks(host):
    """A firewall rejects the TCP ports of ranks. Those of mpirun lie elsewhere."""
    chain = "type filter hook input priority 0; tcp dport 24791-25814 reject with tcp reset;"
    nft(host, f"table inet wall {{ chain in {{ {chain} }}; }}")


def running_links(host):
    return re.findall(r"^([^@ ]+)\S* +UP ", host.run("ip", "-brief", "link").stdout, re.MULTILINE)


def wait_for_link(host, name, running=True):
    __tracebackhide__ = True
    what = f"{name} to {'run' if running else 'lose its carrier'}"
    wait_for(what, lambda: (name in running_links(host)) == running)


def bytes_sent(host, *interfaces):
    lines = host.run("cat", "/proc/net/dev").stdout.splitlines()[2:]
    counters = dict(line.strip().split(":") for line in lines)
    return sum(int(counters[interface].split()[8]) for interface in interfaces)


def wait_for_traffic(host, interface):
    __tracebackhide__ = True
    goal = bytes_sent(host, interface) + 4_000_000
    wait_for(f"traffic on {interface}", lambda: bytes_sent(host, interface) >= goal)


def add_equal_bridges(hosts, count):
    """They have a larger MTU than the real link, and the same addresses on both hosts."""
    commands = []
    for n in range(1, count + 1):
        commands += [
            f"link add net{n} mtu 9000 up type bridge",
            f"link add v{n} mtu 9000 master net{n} up type veth peer name w{n} mtu 9000",
            f"link set w{n} up",
            f"address add 172.20.{n}.1/24 dev net{n}",
        ]
    for _, host in both(hosts):
        ip(host, *commands)
    for _, host in both(hosts):
        wait_for_link(host, f"net{count}")


def route_through_h3(hosts, route_options=""):
    """Makes h3 the router between h1 on rail 0 and h2 on rail 1."""
    enable_forwarding(hosts.on("h3"))
    ip(hosts, "address flush dev e1", f"route add 10.77.1.0/24 via 10.77.0.3 {route_options}")
    ip(
        hosts.on("h2"),
        "address flush dev e0",
        f"route add 10.77.0.0/24 via 10.77.1.3 {route_options}",
    )
