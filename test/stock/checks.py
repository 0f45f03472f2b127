"""What must hold of every program that knows nothing of Roceway and runs over it."""

import re

from support.snmp import datagrams_sent, tcp_segments_sent


def assert_went_over_roce(hosts):
    """Only Roceway sends datagrams. Launchers and listeners need a little TCP."""
    assert datagrams_sent(hosts) >= 10
    assert tcp_segments_sent(hosts) < 500


def ucx_complaints(process):
    return re.findall(r".*UCX +(?:WARN|ERROR).*", process.output)
