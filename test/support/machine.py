"""Runs commands somewhere: on this machine, on a test host, or in a guest."""

import dataclasses
import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

import pytest

ROOT = Path(__file__).resolve().parents[2]

# A variable whose value is None is removed.
Variables = Mapping[str, object]


class Child(Protocol):
    """The part of subprocess.Popen that a Process needs."""

    def poll(self) -> int | None: ...
    def wait(self) -> int: ...


Spawn = Callable[[list[str], Path, Path, Path], Child]


def spawn_here(command, stdin, stdout, stderr):
    with stdin.open("rb") as source, stdout.open("ab") as out, stderr.open("ab") as err:
        return subprocess.Popen(command, stdin=source, stdout=out, stderr=err)


def wait_for(what, condition, seconds=60):
    """Polls `condition` until it gives something true, and returns that."""
    __tracebackhide__ = True
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"waited {seconds} s in vain for {what}")
        time.sleep(0.05)
    return result


class Process:
    """A command that was started on a machine. Its output goes to files in the test's folder."""

    def __init__(self, machine, command, files, child):
        self.machine = machine
        self.command = command
        self._files = files
        self._child = child
        self._shown = False

    @property
    def stdout(self):
        return self._read("stdout")

    @property
    def stderr(self):
        return self._read("stderr")

    @property
    def output(self):
        """Both streams, one after the other."""
        return self.stdout + self.stderr

    @property
    def status(self):
        """As a shell gives it, with 128 added to a signal. It is None while the command runs."""
        status = self._child.poll()
        return 128 - status if status is not None and status < 0 else status

    @property
    def pid(self):
        """The process ID, as other commands on its machine see it."""
        return int(wait_for("a process ID", lambda: self._read("pid")))

    def send_signal(self, number):
        self.machine.kill(number, self.pid)

    def wait(self, status=0):
        """Waits for the end, and asserts the status: a number, "failure", or None for any."""
        __tracebackhide__ = True
        self._child.wait()
        self.show()
        if status == "failure":
            assert self.status != 0, f"{self} succeeded"
        elif status is not None:
            assert self.status == status, f"{self} ended with status {self.status}"
        return self

    def stop(self):
        """Kills the command if it still runs."""
        if self.status is None:
            self.machine.run("kill", "-KILL", self.pid, status=None)
        self.wait(status=None)

    def show(self):
        """Prints the command and its output, which pytest shows if the test fails."""
        if not self._shown:
            self._shown = True
            lines = self.output.splitlines()
            print(f"$ {self}  [status {self.status}]", *lines[-200:], sep="\n")

    def __str__(self):
        return shlex.join(self.command)

    def _read(self, name):
        return (self._files / name).read_text(errors="replace")


@dataclasses.dataclass(frozen=True)
class Machine:
    """Where commands run, with which variables, and in which folder.

    A test's machines all see its folder under the same path, so the test reads and writes files
    there directly.
    """

    folder: Path
    env: Mapping[str, str] = dataclasses.field(repr=False)
    # The command that runs another command on this machine, such as nsenter.
    prefix: tuple[str, ...] = ()
    spawn: Spawn = dataclasses.field(default=spawn_here, repr=False)
    # All that the test has started, on any of its machines.
    processes: list[Process] = dataclasses.field(default_factory=list, repr=False)

    def with_env(self, **variables):
        merged = {**self.env, **variables}
        kept = {name: str(value) for name, value in merged.items() if value is not None}
        return dataclasses.replace(self, env=kept)

    def start(self, *command, env: Variables | None = None, stdin="", cwd=None, merged=False):
        """Starts a command. With `merged`, its errors go to `stdout` too, in their order."""
        words = [str(word) for word in command]
        (self.folder / ".commands").mkdir(exist_ok=True)
        files = Path(tempfile.mkdtemp(dir=self.folder / ".commands"))
        (files / "stdin").write_bytes(stdin if isinstance(stdin, bytes) else stdin.encode())
        for name in ("stdout", "stderr", "pid"):
            (files / name).touch()
        variables = [f"{name}={value}" for name, value in self.with_env(**env or {}).env.items()]
        line = [
            *self.prefix,
            *("/bin/sh", "-c", 'echo $$ >"$0" && exec "$@"', str(files / "pid")),
            *("/usr/bin/env", "-i", "-C", str(self.folder / (cwd or "")), *variables, *words),
        ]
        errors = files / ("stdout" if merged else "stderr")
        child = self.spawn(line, files / "stdin", files / "stdout", errors)
        self.processes.append(process := Process(self, words, files, child))
        return process

    def run(self, *command, status=0, **options):
        """Runs a command to its end. See `start` for the options, and `Process.wait`."""
        __tracebackhide__ = True
        return self.start(*command, **options).wait(status)

    def succeeds(self, *command, **options):
        return self.run(*command, status=None, **options).status == 0

    def kill(self, number, *pids):
        self.run("kill", "-s", signal.Signals(number).name.removeprefix("SIG"), *pids)

    def require(self, program, package):
        """Skips the test if a program is missing."""
        if not self.succeeds("sh", "-c", 'command -v "$0"', program):
            pytest.skip(f"{program} is missing; install the package {package}")

    def wait_for_cue(self, name):
        """Waits for a file that a test program makes in the folder, and returns its text."""
        __tracebackhide__ = True
        wait_for(f"the cue '{name}'", (self.folder / name).exists)
        return (self.folder / name).read_text().strip()

    def give_cue(self, name):
        (self.folder / name).touch()


def require_root():
    if os.geteuid() != 0:
        pytest.skip("this takes root")


def write_script(path, text, shell="/bin/sh"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!{shell}\n{text}\n")
    path.chmod(0o755)
    return path
