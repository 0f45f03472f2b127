"""What is on the wire, as judged by code that is not Roceway's."""

import re
import signal
import time

import pytest

from mpi import marks
from support.machine import wait_for

OPCODES = {
    "SEND": range(6),
    "READ Request": [12],
    "READ Response": range(13, 17),
    "Acknowledge": [17],
    "UD SEND": [100, 101],
}


def decode(hosts, capture):
    """A line for each frame: its opcode, a comma, and tshark's complaint if it has one."""
    # A SEND carries Roceway's own protocol, in which tshark would try to find others.
    heuristics = hosts.run("tshark", "-G", "heuristic-decodes").stdout
    guesses = re.findall(r"^infiniband\.payload\s+(\S+)", heuristics, re.MULTILINE)
    opaque = [word for protocol in guesses for word in ("--disable-protocol", protocol)]
    fields = (
        "-T",
        "fields",
        "-E",
        "separator=,",
        "-e",
        "infiniband.bth.opcode",
        "-e",
        "_ws.malformed",
    )
    return hosts.run("tshark", "-n", "-r", capture, *opaque, *fields).stdout.splitlines()


@marks.roceway_only
@pytest.mark.hosts(no_offload=True)  # So that the capture has single frames.
@pytest.mark.parametrize(
    "offload",
    [
        pytest.param("off", id="ipv4"),
        # The kernel splits each batch, and gives the frames the IP IDs that their ICRCs must cover.
        pytest.param(None, id="ipv4_batches", marks=pytest.mark.quick),
        pytest.param(None, id="ipv6", marks=pytest.mark.hosts(ipv6_only=True)),
    ],
)
def test_every_frame_is_sound_roce(mpi, hosts, build, folder, offload):
    hosts.require("tshark", "tshark")
    capture = folder / "wire.pcap"
    dumpcap = hosts.start(
        "dumpcap", "-q", "-P", "-B", 64, "-i", "e0", "-f", "udp", "-w", capture.name
    )
    wait_for("dumpcap to start", lambda: capture.exists() and capture.stat().st_size > 0)
    mpi.cases(
        "1+1",
        "protocols.contiguous_data_is_eager_or_read",
        "protocols.scattered_send_buffer_is_pipelined",
        env={"ROCEWAY_PORTS": 4791, "ROCEWAY_OFFLOAD": offload},
    )
    time.sleep(0.5)  # The kernel hands frames over in blocks, after a timeout.
    dumpcap.send_signal(signal.SIGTERM)
    dumpcap.wait()

    frames = decode(hosts, capture)
    assert [frame for frame in frames if not re.fullmatch(r"\d+,", frame)] == []
    seen = {int(frame.rstrip(",")) for frame in frames}
    assert [kind for kind, opcodes in OPCODES.items() if seen.isdisjoint(opcodes)] == []
    hosts.run(build.folder / "test/mpi/check_icrc", capture)
