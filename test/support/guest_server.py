"""Starts commands in the guest for guest.py, and sleeps on a serial port in between.

Each line from the port names a folder under the current one. Its file `request` gives a command and
its three streams, and its file `status` appears when the command has ended. An empty line ends the
server, and with it the guest.
"""

import json
import os
import signal
import threading
import tty

APPEND = os.O_WRONLY | os.O_APPEND


def run(folder):
    with open(f"{folder}/request") as file:
        command, *streams = json.load(file)
    actions = [
        (os.POSIX_SPAWN_OPEN, number, path, APPEND if number else os.O_RDONLY, 0)
        for number, path in enumerate(streams)
    ]
    status = 127
    try:
        # Python ignores these signals, and a child would inherit that.
        ignored = signal.SIGPIPE, signal.SIGXFSZ
        pid = os.posix_spawnp(
            command[0], command, os.environ, file_actions=actions, setsigdef=ignored
        )
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    finally:
        with open(f"{folder}/status.new", "w") as file:
            file.write(str(status))
        os.rename(f"{folder}/status.new", f"{folder}/status")


def main():
    with open(os.open("/dev/ttyS1", os.O_RDONLY | os.O_NOCTTY)) as port:
        tty.setraw(port)
        open("guest-is-ready", "w").close()
        while folder := port.readline().strip():
            threading.Thread(target=run, args=[folder], daemon=True).start()


if __name__ == "__main__":
    main()
