"""Runs ucx_perftest over Roceway."""

from support.machine import wait_for

PORT = 13337


def run_perftest(hosts, build, *options):
    """The server is on h2, and the client on h1. Both must succeed."""
    hosts.require("ucx_perftest", "ucx-utils")
    command = [build.roceway, "run", "--ucx", "ucx_perftest", "-p", PORT, "-f", *options]
    # That of Debian 13 is an MPI program unless it is told otherwise.
    if "MPI mode" in hosts.run("ucx_perftest", "-h", status=None).output:
        command += ["-P", 0]
    h2 = hosts.on("h2")
    server = h2.start(*command)
    wait_for("the server", lambda: h2.run("ss", "-Hltn", f"sport = {PORT}").stdout)
    hosts.run(*command, "h2")
    server.wait()
