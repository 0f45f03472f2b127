"""The fixture `guest`: contrib/lab/guest, which has Soft-RoCE, as a machine."""

import dataclasses
import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from support.hosts import LAB
from support.machine import wait_for
from support.once import SCRATCH

SERVER = Path(__file__).with_name("guest_server.py")
# The guest ends after so many seconds even if its kernel hangs.
LIFETIME = 3600


class Guest:
    """An emulated machine that runs guest_server.py, and shares the run's scratch folder."""

    def __init__(self):
        self._scratch = Path(os.environ[SCRATCH])
        self._log = self._scratch / "guest.log"
        self._process = None
        self._port = None

    @property
    def is_running(self):
        return self._process is not None and self._process.poll() is None

    def assert_running(self):
        __tracebackhide__ = True
        if not self.is_running:
            pytest.fail(f"the guest has stopped:\n{self._log.read_text(errors='replace')}")

    def boot(self):
        self.shut_down()
        serial = Path(tempfile.mkdtemp(dir=self._scratch)) / "serial"
        for end in (".in", ".out"):
            os.mkfifo(serial.with_suffix(end))
        # Opened for reading too, a FIFO does not wait for its other end.
        self._port = os.open(serial.with_suffix(".in"), os.O_RDWR)
        ready = self._scratch / "guest-is-ready"
        ready.unlink(missing_ok=True)
        options = {"SERIAL": str(serial), "CWD_CACHE": "none", "TIMEOUT": str(LIFETIME)}
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [LAB / "guest", sys.executable, "-I", "-S", SERVER],
                cwd=self._scratch,
                env=os.environ | options,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        # The first boot on a machine fetches a kernel.
        wait_for("the guest", lambda: ready.exists() or not self.is_running, seconds=600)
        self.assert_running()

    def shut_down(self):
        if self._process is None:
            return
        os.write(self._port, b"\n")
        try:
            self._process.wait(timeout=20)
        except subprocess.TimeoutExpired:
            self._process.terminate()
            self._process.wait()
        os.close(self._port)
        self._process = None

    def spawn(self, command, stdin, stdout, stderr):
        self.assert_running()
        # Each command has a folder of its own for its streams.
        folder = stdin.parent
        (folder / "request").write_text(json.dumps([command, *map(str, (stdin, stdout, stderr))]))
        os.write(self._port, f"{folder.relative_to(self._scratch)}\n".encode())
        return GuestChild(self, folder / "status")


@dataclasses.dataclass(frozen=True)
class GuestChild:
    """A command in the guest. One that the guest's end has cut short counts as killed."""

    guest: Guest
    status_file: Path

    def poll(self):
        is_running = self.guest.is_running
        if self.status_file.exists():
            return int(self.status_file.read_text())
        return None if is_running else -signal.SIGKILL

    def wait(self):
        while (status := self.poll()) is None:
            time.sleep(0.01)
        return status


@pytest.fixture(scope="session")
def shared_guest():
    is_debian = platform.freedesktop_os_release().get("ID") == "debian"
    if platform.machine() != "x86_64" or not is_debian:
        pytest.skip("the guest boots Debian's kernel for x86-64, and this is another system")
    guest = Guest()
    yield guest
    guest.shut_down()


@pytest.fixture
def guest(request, shared_guest, system):
    """Root in the guest. It boots for the first test that needs it, and ends with the last.

    It caches all files outside the scratch folder, so it boots only after `system` has the build.
    """
    if not shared_guest.is_running:
        shared_guest.boot()
    machine = dataclasses.replace(system, spawn=shared_guest.spawn, processes=[])
    yield machine.with_env(OMPI_ALLOW_RUN_AS_ROOT=1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)

    shared_guest.assert_running()
    # A command that has not ended has not undone its changes, so the next test gets a new guest.
    is_spoilt = any(process.status is None for process in machine.processes)
    users = [item for item in request.session.items if "guest" in item.fixturenames]
    if is_spoilt or request.node is users[-1]:
        shared_guest.shut_down()
    for process in machine.processes:
        process.show()
