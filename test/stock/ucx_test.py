"""UCX's own tools, and programs that use UCP, under `roceway run --ucx`."""

import re
import signal

import pytest

from mpi.perftest import run_perftest
from stock.checks import assert_went_over_roce, ucx_complaints
from support.environment import after_typing
from support.machine import ROOT, wait_for
from support.mpi import assert_says, messages
from support.snmp import datagrams_sent

pytestmark = [
    pytest.mark.matrix,
    pytest.mark.builds("plain", full_matrix=["ucx-*"]),
    pytest.mark.env(OMPI_MCA_mpi_yield_when_idle=1),
]
on_the_newest_ucx_too = pytest.mark.builds("plain", "ucx-*")

ATOMICS = ("add", "and", "or", "xor", "fadd", "fand", "for", "fxor", "swap", "cswap")
# The unit tests of the interface exercise each of these up to its limit.
CAPABILITIES = [
    "Transport: roceway",
    "Device: roceway0",
    "Type: network",
    "register: unlimited.*",
    "put_short: <= 248",
    "am_short: <= 4208",
    "put_bcopy: <= 32888",
    "get_bcopy: <= 32888",
    "am_bcopy: <= 63344",
    "put_zcopy: <= 8M.*",
    "get_zcopy: <= 8M.*",
    *(f"atomic_{name}: 32, 64 bit.*" for name in ATOMICS),
    "connection: to iface",
    "error handling: peer failure, ep_check",
]


@pytest.mark.builds("plain", "ucx-*", "debian-13")
def test_ucx_info_lists_the_capabilities(hosts, build):
    hosts.require("ucx_info", "ucx-utils")
    output = hosts.run(build.roceway, "run", "--ucx", "ucx_info", "-d").stdout
    text = re.sub(r"(?m)^# *", "", output)
    sections = re.split(r"(?m)^(?=Memory domain:|Connection manager:)", text)
    ours = "".join(section for section in sections if re.match(r".*: roceway\n", section))
    assert [line for line in CAPABILITIES if not re.search(f"(?m)^{line}$", ours)] == []
    assert re.findall("am_zcopy|get_short|tag_", ours) == []


def run_briefly(hosts, build, *options):
    # To UCX, test hosts share memory.
    run_perftest(hosts.with_env(UCX_TLS="roceway,self"), build, "-n", 200, "-w", 10, *options)


@pytest.mark.limit(120)
@pytest.mark.parametrize(
    "test", ["add_mr", pytest.param("fadd", marks=on_the_newest_ucx_too), "cswap"]
)
def test_perftest_of_uct_goes_over_roce(hosts, build, test):
    run_briefly(hosts, build, "-x", "roceway", "-d", "roceway0", "-t", test, "-D", "short", "-s", 8)
    assert datagrams_sent(hosts) >= 10


@pytest.mark.limit(120)
@pytest.mark.parametrize(
    ("test", "size"),
    [
        ("tag_lat", 8),
        pytest.param("tag_sync_bw", 300000, marks=on_the_newest_ucx_too),
        ("ucp_am_bw", 4000),
        pytest.param("ucp_am_bw", 300000, marks=on_the_newest_ucx_too),
        ("stream_bw", 100000),
        ("ucp_put_bw", 8),
        pytest.param("ucp_put_bw", 300000, marks=on_the_newest_ucx_too),
        ("ucp_get", 8),
        pytest.param("ucp_get", 300000, marks=on_the_newest_ucx_too),
        ("ucp_add", 4),
        pytest.param("ucp_fadd", 8, marks=on_the_newest_ucx_too),
        ("ucp_swap", 8),
        ("ucp_cswap", 8),
    ],
)
def test_perftest_of_ucp_goes_over_roce(hosts, build, test, size):
    run_briefly(hosts, build, "-t", test, "-s", size)
    assert datagrams_sent(hosts) >= 10


def compile_for_ucp(hosts, name):
    flags = hosts.run("pkg-config", "--cflags", "--libs", "ucx").stdout.split()
    hosts.run("cc", ROOT / f"test/stock/{name}.c", "-o", name, "-pthread", *flags)


@pytest.mark.builds("plain", "debian-13", full_matrix=["ucx-*"])
def test_two_threads_get_the_right_data(hosts, build):
    compile_for_ucp(hosts, "threaded")
    program = hosts.run(build.roceway, "run", "--ucx", "./threaded", env={"UCX_TLS": "roceway"})
    assert "both threads got the right data" in program.stdout.splitlines()


@pytest.fixture
def h1(hosts, build):
    """The first host, with ./echo, and with what Roceway chooses under a site's list of devices."""
    compile_for_ucp(hosts, "echo")
    exports = hosts.run(build.roceway, "env", "--ucx", env={"UCX_NET_DEVICES": "mlx5_0:1"}).stdout
    # To UCX, test hosts share memory.
    return after_typing(hosts, exports).with_env(UCX_SHM_DEVICES="")


def start_server(h1, name):
    """Starts an echo server on h2. Its name is a file for its address, or an IPV4:PORT."""
    # nsenter stops when its own child does, and stays so. Hence the server is a child of timeout.
    server = h1.on("h2").start("timeout", "--foreground", 60, "./echo", "serve", name)
    address = h1.folder / name
    wait_for("the server", lambda: address.exists() and address.stat().st_size > 0)
    return server


def assert_finishes(client, h1):
    client.wait()
    assert "finished" in client.output.splitlines()
    assert ucx_complaints(client) == []
    assert_went_over_roce(h1)


@on_the_newest_ucx_too
@pytest.mark.parametrize("server", ["address", pytest.param("10.77.0.2:13337", id="listener")])
def test_a_client_sleeps_while_it_waits(h1, server):
    start_server(h1, server)
    client = h1.start("./echo", "sleep", server)
    assert_finishes(client, h1)
    assert messages(client) == []


@on_the_newest_ucx_too
@pytest.mark.parametrize(
    ("victim", "survivor"),
    [
        pytest.param("victim", "address", id="address"),
        pytest.param("10.77.0.2:13337", "10.77.0.2:13338", id="listener"),
    ],
)
def test_a_client_outlives_a_dead_server(h1, victim, survivor):
    start_server(h1, survivor)
    doomed = start_server(h1, victim)
    client = h1.start("./echo", "survive", victim, survivor)
    doomed.wait(status=128 + signal.SIGKILL)
    h1.give_cue("gone")
    assert_finishes(client, h1)
    # With a listener, UCX's connection manager notices the death first.
    if ":" not in victim:
        assert_says(client, "h1 has lost h2")


@on_the_newest_ucx_too
def test_a_client_abandons_a_stopped_server(h1):
    start_server(h1, "address")
    client = h1.start("./echo", "abandon", "address")
    pgrep = ("pgrep", "--runstates", "T", "--exact", "echo")
    server = wait_for("the stop", lambda: h1.run(*pgrep, status=None).stdout.strip())
    h1.give_cue("gone")
    wait_for("the close", lambda: "closed" in client.stdout.splitlines())
    h1.kill(signal.SIGCONT, server)
    assert_finishes(client, h1)
    assert messages(client) == []
