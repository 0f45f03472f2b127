"""The kernel's counts of packets. Of an MPI job's transports only Roceway sends datagrams."""


def snmp_counter(text, protocol, name):
    """A counter from a text that holds /proc/net/snmp."""
    names, values = (line.split() for line in text.splitlines() if line.startswith(f"{protocol}:"))
    return int(values[names.index(name)])


def datagrams_sent(host):
    return snmp_counter(host.run("cat", "/proc/net/snmp").stdout, "Udp", "OutDatagrams")


def tcp_segments_sent(host):
    return snmp_counter(host.run("cat", "/proc/net/snmp").stdout, "Tcp", "OutSegs")
